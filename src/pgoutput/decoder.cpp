#include "pgoutput/decoder.hpp"

#include <spillway/error.hpp>

#include "pgoutput/wire.hpp"

namespace spillway::pgoutput {
namespace {

Commit read_commit(WireReader& in) {
  in.byte();  // flags, none defined
  const Commit commit{.commit_lsn = in.lsn(), .end_lsn = in.lsn(), .commit_time = in.timestamp()};
  if (commit.end_lsn <= commit.commit_lsn) malformed("a commit record ends before it starts");
  return commit;
}

RelationMessage read_relation(WireReader& in, Xid xid) {
  RelationMessage relation{xid, RelationId{in.int32()}, in.string(), in.string(), ReplicaIdentity{in.byte()}};
  if (std::string_view("difn").find(static_cast<char>(relation.identity)) == std::string_view::npos) {
    malformed("a Relation has an unknown replica identity");
  }
  for (std::uint16_t left = in.int16(); left > 0; --left) {
    relation.attributes.push_back({.key = (in.byte() & 1) != 0,
                                   .name = in.string(),
                                   .type = TypeId{in.int32()},
                                   .type_modifier = static_cast<std::int32_t>(in.int32())});
  }
  return relation;
}

TruncateMessage read_truncate(WireReader& in, Xid xid) {
  std::uint32_t left = in.int32();
  const char options = in.byte();
  TruncateMessage truncate{.xid = xid, .cascade = (options & 1) != 0, .restart_identity = (options & 2) != 0};
  for (; left > 0; --left) truncate.relations.push_back(RelationId{in.int32()});
  return truncate;
}

LogicalMessage read_logical(WireReader& in, Xid xid) {
  const bool transactional = (in.byte() & 1) != 0;
  return {.xid = xid,
          .lsn = in.lsn(),
          .message = {.prefix = in.string(), .content = in.bytes(in.int32()), .transactional = transactional}};
}

AnyMessage read_message(WireReader& in, Framing framing) {
  const auto stream_xid = [&] { return framing == Framing::streamed ? in.xid() : Xid::none; };
  const auto row = [&](Op op) { return RowMessage{op, stream_xid(), RelationId{in.int32()}, in.rest()}; };
  switch (in.byte()) {
    case 'I': return row(Op::insert);
    case 'U': return row(Op::update);
    case 'D': return row(Op::remove);
    case 'B': return Begin{in.lsn(), in.timestamp(), in.xid()};
    case 'C': return read_commit(in);
    case 'O': return Origin{in.lsn(), in.string()};
    case 'R': return read_relation(in, stream_xid());
    case 'Y': return TypeMessage{stream_xid(), TypeId{in.int32()}, in.string(), in.string()};
    case 'T': return read_truncate(in, stream_xid());
    case 'M': return read_logical(in, stream_xid());
    case 'S': return StreamStart{in.xid(), in.byte() != 0};
    case 'E': return StreamStop{};
    case 'c': return StreamCommit{in.xid(), read_commit(in)};
    case 'A': return StreamAbort{in.xid(), in.xid()};
    default: malformed("a message is of an unknown kind");
  }
}

inline void read_tuple(WireReader& in, std::span<Cell> cells) {
  if (in.int16() != cells.size()) malformed("a row has another number of columns than its Relation");
  for (Cell& cell : cells) {
    const char kind = in.byte();
    if (kind == 't') {
      // Member by member: GCC copies a whole Cell through the stack, and the stall doubles the cost of a row.
      cell.text = in.bytes(in.int32());
      cell.state = ValueState::present;
    } else if (kind == 'n' || kind == 'u') {
      cell = {{}, kind == 'n' ? ValueState::null : ValueState::unchanged};
    } else {
      malformed("a column is neither text, NULL nor unchanged");
    }
  }
}

}  // namespace

void malformed(std::string_view problem) {
  throw Error(ErrorCode::protocol_violation,
              std::string(problem) + ". Check that nothing between here and the server alters the stream");
}

AnyMessage decode(std::string_view bytes, Framing framing) {
  WireReader in(bytes);
  AnyMessage message = read_message(in, framing);
  in.expect_end();
  return message;
}

Tuples decode_tuples(Op op, std::string_view tuples, const Relation& relation, std::span<Cell> cells) {
  const std::vector<Column>& columns = relation.columns();
  const std::span<Cell> before = cells.first(columns.size());
  const std::span<Cell> after = cells.subspan(columns.size(), columns.size());
  WireReader in(tuples);
  Tuples decoded;

  char tag = in.byte();
  if (op != Op::insert && (tag == 'K' || tag == 'O')) {
    read_tuple(in, before);
    for (std::size_t i = 0; tag == 'K' && i < columns.size(); ++i) {
      if (!columns[i].key && before[i].state == ValueState::null) before[i].state = ValueState::not_sent;
    }
    decoded.before = before.data();
    if (op == Op::update) tag = in.byte();
  }
  if (op == Op::remove ? decoded.before == nullptr : tag != 'N') malformed("a change lacks its row");
  if (op != Op::remove) {
    read_tuple(in, after);
    for (std::size_t i = 0; decoded.before != nullptr && i < columns.size(); ++i) {
      if (after[i].state == ValueState::unchanged && before[i].state == ValueState::present) after[i] = before[i];
    }
    decoded.after = after.data();
  }
  in.expect_end();
  return decoded;
}

}  // namespace spillway::pgoutput
