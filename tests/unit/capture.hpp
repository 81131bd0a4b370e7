#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "model/text.hpp"

namespace spillway::test {

/// What PostgreSQL 15 sent, with streaming and messages on, for:
///
///     create type mood as enum ('ok');
///     create table t(id int primary key, m mood, v varchar(9), big text);  -- row 7 has a TOASTed `big`
///     create table f(a int, b text);                                       -- replica identity full
///
///     begin;
///     insert into t values (1, 'ok', 'é', null); update t set v = '' where id = 7;
///     update t set id = 2 where id = 1; delete from t where id = 2;
///     insert into f values (1, null); update f set b = 'x'; delete from f;
///     select pg_logical_emit_message(true, 'box', '\x00ff'::bytea); truncate t, f restart identity;
///     commit;
///
///     select pg_logical_emit_message(false, 'now', 'hi');
///
///     insert into f values (2, 'o');  -- from origin east, at A/B and 2024-01-02 03:04:05.000006+00
///
///     begin;
///     insert into f values (3, 'top'); savepoint a; insert into f values (4, 'sub');
///     -- enough unpublished rows to start a stream
///     rollback to a;
///     commit;
inline constexpr std::string_view captured_hex = R"(
420000000001536470000307112def3362000002dd;
59000040017075626c6963006d6f6f6400;
52000040037075626c69630074006400040169640000000017ffffffff006d0000004001ffffffff007600000004130000000d00626967000000
0019ffffffff;
49000040034e000474000000013174000000026f6b7400000002c3a96e;
55000040034e00047400000001376e740000000075;
55000040034b00047400000001316e6e6e4e000474000000013274000000026f6b7400000002c3a96e;
44000040034b00047400000001326e6e6e;
520000400a7075626c696300660066000201610000000017ffffffff01620000000019ffffffff;
490000400a4e00027400000001316e;
550000400a4f00027400000001316e4e0002740000000131740000000178;
440000400a4f0002740000000131740000000178;
4d0100000000015350b0626f78000000000200ff;
59000040017075626c6963006d6f6f6400;
52000040037075626c69630074006400040169640000000017ffffffff006d0000004001ffffffff007600000004130000000d00626967000000
0019ffffffff;
520000400a7075626c696300660066000201610000000017ffffffff01620000000019ffffffff;
540000000202000040030000400a;
4300000000000153647000000000015366b0000307112def3362;
4d0000000000015366e86e6f7700000000026869;
4200000000015367280002b0ec8515f346000002de;
4f0000000a0000000b6561737400;
520000400a7075626c696300660066000201610000000017ffffffff01620000000019ffffffff;
490000400a4e000274000000013274000000016f;
4300000000000153672800000000015367700002b0ec8515f346;
53000002df01;
52000002df0000400a7075626c696300660066000201610000000017ffffffff01620000000019ffffffff;
49000002df0000400a4e00027400000001337400000003746f70;
49000002e00000400a4e00027400000001347400000003737562;
45;
41000002df000002e0;
53000002df00;
45;
63000002df0000000000015407e80000000001540818000307112def3a4d;)";

inline std::vector<std::string> captured_messages() {
  std::vector<std::string> messages(1);
  for (std::string_view hex = captured_hex; !(hex = model::trim(hex)).empty();) {
    if (hex.starts_with(';')) {
      messages.emplace_back();
      hex.remove_prefix(1);
    } else {
      messages.back() += static_cast<char>(model::parse_integer<unsigned>(hex.substr(0, 2), 16).value());
      hex.remove_prefix(2);
    }
  }
  messages.pop_back();
  return messages;
}

}  // namespace spillway::test
