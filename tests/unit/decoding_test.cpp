// From a real server's bytes to changes.

#include <fmt/format.h>
#include <spillway/size.hpp>

#include "pgoutput/copy_text.hpp"
#include "pgoutput/decoder.hpp"
#include "simulation/memory_storage.hpp"
#include "unit/capture.hpp"
#include "unit/failures.hpp"
#include "unit/rig.hpp"

namespace spillway::test {
namespace {

using namespace pgoutput;
using namespace std::literals;
using assembly::Admission;
using assembly::Treatment;
using Lines = std::vector<std::string>;

constexpr RelationId table_t{16387};
constexpr RelationId table_f{16394};

std::string show(const Cell& cell) {
  constexpr std::array states{"", "null", "unchanged", "not sent"};
  return cell.state == ValueState::present ? fmt::format("'{}'", cell.text) : states.at(model::raw(cell.state));
}

std::string show(const Row& row) {
  Lines values;
  for (const Value value : row) values.push_back(show({value.has_value() ? value.text() : "", value.state()}));
  return fmt::format(" ({})", fmt::join(values, ", "));
}

std::string show(const Change& change) {
  std::string text = fmt::format("{} {}", change.id().ordinal, to_string(change.op()));
  if (change.has_relation()) text += ' ' + change.relation().name();
  if (change.has_before()) text += show(change.before());
  if (change.has_after()) text += show(change.after());
  if (change.op() == Op::message) text += fmt::format(" {}={}", change.message().prefix, change.message().content);
  if (change.op() == Op::truncate) {
    for (const Relation* relation : change.truncate().relations) text += ' ' + relation->name();
  }
  return change.backfilling() ? text + " backfilling" : text;
}

class Decoding : public ::testing::Test {
 protected:
  /// The first `count` captured messages.
  void accept(Rig& into, std::size_t count) const {
    for (std::size_t i = 0; i < count; ++i) into.accept(std::string_view(captured[i]));
  }

  Lines shown() {
    Lines lines;
    for (const Owned<Change>& change : rig.changes()) lines.push_back(show(*change));
    return lines;
  }

  template <typename Message>
  Message at(std::size_t index, Framing framing = Framing::plain) const {
    return std::get<Message>(decode(captured.at(index), framing));
  }

  /// Whether the capture is refused with its message at `index` replaced.
  ::testing::AssertionResult is_refused_with(std::size_t index, const std::string& replacement) {
    Rig fresh({.memory = MiB}, storage);
    accept(fresh, index);
    return fails_with(ErrorCode::protocol_violation, [&] {
      fresh.accept(std::string_view(replacement));
      for (std::size_t i = index + 1; i < captured.size(); ++i) fresh.accept(std::string_view(captured[i]));
      fresh.changes();
    });
  }

  static constexpr std::size_t first_commit = 16;
  static constexpr std::size_t stream_start = 23;
  static constexpr std::size_t rolled_back_row = 26;

  const Lines captured = captured_messages();
  MemoryStorage storage;
  Rig rig{{.memory = MiB}, storage};
};

TEST_F(Decoding, GivesTheChangesThatWereMade) {
  accept(rig, captured.size());
  EXPECT_EQ(shown(), (Lines{
                         "0 insert t ('1', 'ok', 'é', null)",
                         "1 update t ('7', null, '', unchanged)",
                         "2 update t ('1', not sent, not sent, not sent) ('2', 'ok', 'é', null)",
                         "3 delete t ('2', not sent, not sent, not sent)",
                         "4 insert f ('1', null)",
                         "5 update f ('1', null) ('1', 'x')",
                         "6 delete f ('1', 'x')",
                         "7 message box=\0\xff"s,
                         "8 truncate t f",
                         "0 message now=hi",
                         "0 insert f ('2', 'o')",
                         "0 insert f ('3', 'top')",
                     }));
  EXPECT_EQ(rig.assembler.outbox().position(), Lsn::parse("0/1540818"));
}

TEST_F(Decoding, ReadsEveryField) {
  const Timestamp at_origin = std::chrono::sys_days(2024y / 1 / 2) + 3h + 4min + 5s + 6us;
  EXPECT_EQ(at<Begin>(18).xid, Xid{734});
  EXPECT_EQ(at<Begin>(18).commit_time, at_origin);
  EXPECT_EQ(at<Begin>(18).commit_lsn, at<Commit>(22).commit_lsn);
  EXPECT_EQ(at<Commit>(22).commit_time, at_origin);
  EXPECT_EQ(at<Commit>(22).end_lsn, Lsn::parse("0/1536770"));
  EXPECT_EQ(at<Origin>(19).name, "east");
  EXPECT_EQ(at<Origin>(19).origin_lsn, Lsn::parse("A/B"));
  EXPECT_EQ(at<TypeMessage>(1).id, TypeId{16385});
  EXPECT_EQ(at<TypeMessage>(1).name, "mood");
  EXPECT_TRUE(at<TruncateMessage>(15).restart_identity);
  EXPECT_FALSE(at<TruncateMessage>(15).cascade);
  EXPECT_TRUE(at<LogicalMessage>(11).message.transactional);
  EXPECT_EQ(at<LogicalMessage>(17).lsn, Lsn::parse("0/15366E8"));
  EXPECT_EQ(at<RowMessage>(rolled_back_row, Framing::streamed).xid, Xid{736});
  EXPECT_EQ(at<StreamAbort>(28).subxid, Xid{736});
  EXPECT_EQ(at<StreamCommit>(31).xid, Xid{735});
  EXPECT_EQ(at<RelationMessage>(7).identity, ReplicaIdentity::full);

  Lines columns;
  for (const auto& column : at<RelationMessage>(2).attributes) {
    columns.push_back(
        fmt::format("{} {} {} {}", column.name, model::raw(column.type), column.type_modifier, column.key));
  }
  EXPECT_EQ(columns, (Lines{"id 23 -1 true", "m 16385 -1 false", "v 1043 13 false", "big 25 -1 false"}));
}

TEST_F(Decoding, TheEncoderWritesTheServersBytes) {
  for (std::size_t i = 0; i < captured.size(); ++i) {
    EXPECT_EQ(encode(decode(captured[i], Framing{i > stream_start})), captured[i]) << "message " << i;
  }
}

TEST_F(Decoding, RefusesEveryTruncationAndAnExtraByte) {
  for (std::size_t i = 0; i < captured.size(); ++i) {
    if (i == rolled_back_row) continue;  // its tuples are never decoded
    for (std::size_t size = 0; size < captured[i].size(); ++size) {
      ASSERT_TRUE(is_refused_with(i, captured[i].substr(0, size))) << size << " bytes of message " << i;
    }
    ASSERT_TRUE(is_refused_with(i, captured[i] + '\0')) << "message " << i;
  }
}

TEST_F(Decoding, RefusesWhatNoServerSends) {
  const std::vector<Cell> cells(4, {secret, ValueState::present});
  const auto row = [&](Op op, const std::string& tuples) { return encode(RowMessage{op, {}, table_t, tuples}); };
  const std::string after = encode_tuple(TupleKind::after, cells);
  std::string binary = after;
  binary[3] = 'b';
  const Lsn last(~std::uint64_t{0});
  const std::vector<std::tuple<const char*, std::size_t, std::string>> cases{
      {"an unknown kind", 3, "Z" + std::string(secret)},
      {"too few columns", 3, row(Op::insert, encode_tuple(TupleKind::after, std::span(cells).first(3)))},
      {"a binary value", 3, row(Op::insert, binary)},
      {"an insert with an old row", 3, row(Op::insert, encode_tuple(TupleKind::old_row, cells) + after)},
      {"a delete with a new row", 3, row(Op::remove, after)},
      {"an unannounced table", 3, encode(RowMessage{Op::insert, {}, RelationId{9}, after})},
      {"an unknown identity", 2, encode(RelationMessage{.id = table_t, .identity = ReplicaIdentity{'x'}})},
      {"a row outside a transaction", 0, captured[3]},
      {"a Commit without a Begin", 0, captured[first_commit]},
      {"a Begin inside a transaction", 3, captured[0]},
      {"a commit of no length", first_commit, encode(Commit{last, last})},
      {"a later block of an unknown stream", stream_start, encode(StreamStart{Xid{735}, false})},
      {"a first block twice", 29, captured[stream_start]},
      {"a StreamStop outside a block", 0, encode(StreamStop{})},
      {"a StreamCommit of an unknown stream", 0, captured.back()},
      {"a streamed message", 25, encode(LogicalMessage{Xid{735}, Lsn(9), {"box", secret, true}})},
  };
  for (const auto& [name, index, replacement] : cases) EXPECT_TRUE(is_refused_with(index, replacement)) << name;
}

TEST_F(Decoding, FillsAnUnchangedValueFromTheOldRow) {
  const Cell unchanged{{}, ValueState::unchanged};
  const std::vector<Cell> old_key{{"long key", ValueState::present}, {{}, ValueState::null}, {}, {}};
  accept(rig, 3);
  rig.accept(RowMessage{
      Op::update,
      {},
      table_t,
      encode_tuple(TupleKind::old_key, old_key) + encode_tuple(TupleKind::after, std::vector(4, unchanged))});
  rig.accept(at<Commit>(first_commit));
  EXPECT_EQ(show(rig.changes().at(0)->after()), " ('long key', unchanged, unchanged, unchanged)");
}

TEST_F(Decoding, SnapshotsDropAndMarkChangesWithoutMovingTheirIds) {
  rig.assembler.treatments().tables = {{table_t, Treatment::drop}, {table_f, Treatment::backfill}};
  accept(rig, first_commit + 1);
  EXPECT_EQ(shown(), (Lines{"4 insert f ('1', null) backfilling", "5 update f ('1', null) ('1', 'x') backfilling",
                            "6 delete f ('1', 'x') backfilling", "7 message box=\0\xff"s, "8 truncate f"}));
}

TEST_F(Decoding, ACommitThatAnnouncedATableWaitsForReview) {
  const auto commit = at<Commit>(first_commit);
  const Xid xid = at<Begin>(0).xid;
  const Xid next{static_cast<std::uint32_t>(xid) + 1};
  rig.assembler.treatments().reviewed = {commit.commit_lsn, xid};
  accept(rig, first_commit);
  EXPECT_EQ(rig.assembler.accept(captured[first_commit]), Admission::after_review);
  rig.assembler.treatments().reviewed = {commit.end_lsn, next, {xid}};
  EXPECT_EQ(rig.assembler.accept(captured[first_commit]), Admission::after_review);
  rig.assembler.treatments().reviewed = {commit.commit_lsn, next};  // as a standby tells it
  EXPECT_EQ(rig.assembler.accept(captured[first_commit]), Admission::after_review);
  rig.assembler.treatments().reviewed = {commit.end_lsn, next};
  rig.accept(commit);
  EXPECT_EQ(shown().size(), 9U);
}

TEST(ToOwned, OutlivesTheBytesAndTheRelation) {
  std::string bytes = "42 and some text that is too long for a small string";
  auto relation = std::make_shared<Relation>(table_t, "public", "t", ReplicaIdentity::primary_key,
                                             std::vector<Column>{{"v", TypeId::text}, {"id", TypeId::int4, -1, true}});
  const std::weak_ptr<Relation> watcher = relation;
  const std::array<Cell, 2> cells{{{std::string_view(bytes).substr(7), ValueState::present},
                                   {std::string_view(bytes).substr(0, 2), ValueState::present}}};
  const Change::Parts parts{.op = Op::insert, .id = {Lsn(8), 3}, .relation = relation.get(), .after = cells.data()};
  {
    const Change view(parts);
    const Owned<Change> change = view.to_owned();
    const Owned<Row> key = view.key().to_owned();
    const Owned<Value> value = view.after()["id"].to_owned();
    std::fill(bytes.begin(), bytes.end(), '#');
    relation.reset();

    EXPECT_EQ(show(*change), "3 insert t ('some text that is too long for a small string', '42')");
    EXPECT_EQ(show(*key), " ('42')");
    EXPECT_EQ(value->text(), "42");
    EXPECT_EQ(value->column().name, "id");
    EXPECT_TRUE(fails_with(
        ErrorCode::invalid_use, [&] { static_cast<void>(change->before()); }, "before"));
    EXPECT_TRUE(fails_with(
        ErrorCode::invalid_argument, [&] { static_cast<void>((*key)["v"]); }, "it has: id"));
    EXPECT_FALSE(watcher.expired());
  }
  EXPECT_TRUE(watcher.expired());
}

Lines copy_line(std::string_view line, std::size_t columns) {
  std::vector<Cell> cells(columns);
  std::string scratch;
  decode_copy_line(line, cells, scratch);
  Lines values;
  for (const Cell& cell : cells) values.push_back(show(cell));
  return values;
}

TEST(CopyLine, UndoesTheServersEscapes) {
  EXPECT_EQ(copy_line("a\\tb\\\\\\n\\r\\b\\f\\v\001é\t\\N\t\t\\\\N\t\\\\.\n", 5),
            (Lines{"'a\tb\\\n\r\b\f\v\001é'", "null", "''", "'\\N'", "'\\.'"}));
  EXPECT_EQ(copy_line("1\tplain\n", 2), (Lines{"'1'", "'plain'"}));
  EXPECT_EQ(copy_line("\n", 1), Lines{"''"});
  EXPECT_EQ(copy_line("\n", 0), Lines{});
  const std::string filler(500, 'x');
  EXPECT_EQ(copy_line("\\n\t" + filler + "\\t\n", 2), (Lines{"'\n'", "'" + filler + "\t'"}));
}

TEST(CopyLine, RefusesAnotherShape) {
  const std::vector<std::pair<std::string, std::size_t>> cases{
      {"", 0}, {"hunter2", 1}, {"hunter2\n", 0}, {"hunter2\n", 2}, {"hunter2\t\n", 1}, {"hunter2\\\n", 1}};
  for (const auto& line : cases) {
    EXPECT_TRUE(fails_with(ErrorCode::protocol_violation, [&] { copy_line(line.first, line.second); })) << line.first;
  }
}

}  // namespace
}  // namespace spillway::test
