#include "pgoutput/encoder.hpp"

#include "model/text.hpp"
#include "pgoutput/wire.hpp"

namespace spillway::pgoutput {
namespace {

using model::raw;

class Encoder {
 public:
  void operator()(const Begin& m) { out_.byte('B').lsn(m.commit_lsn).timestamp(m.commit_time).xid(m.xid); }
  void operator()(const Commit& m) { commit(out_.byte('C'), m); }
  void operator()(const Origin& m) { out_.byte('O').lsn(m.origin_lsn).string(m.name); }
  void operator()(const TypeMessage& m) { start('Y', m.xid).int32(raw(m.id)).string(m.schema).string(m.name); }
  void operator()(const StreamStart& m) { out_.byte('S').xid(m.xid).byte(m.first_segment ? 1 : 0); }
  void operator()(const StreamStop& /*stop*/) { out_.byte('E'); }
  void operator()(const StreamCommit& m) { commit(out_.byte('c').xid(m.xid), m.commit); }
  void operator()(const StreamAbort& m) { out_.byte('A').xid(m.xid).xid(m.subxid); }

  void operator()(const RelationMessage& m) {
    start('R', m.xid).int32(raw(m.id)).string(m.schema).string(m.name).byte(raw(m.identity));
    out_.int16(m.attributes.size());
    for (const auto& attribute : m.attributes) {
      out_.byte(attribute.key ? 1 : 0).string(attribute.name).int32(raw(attribute.type));
      out_.int32(static_cast<std::uint32_t>(attribute.type_modifier));
    }
  }

  void operator()(const RowMessage& m) {
    const char tag = m.op == Op::insert ? 'I' : m.op == Op::update ? 'U' : 'D';
    start(tag, m.xid).int32(raw(m.relation)).bytes(m.tuples);
  }

  void operator()(const TruncateMessage& m) {
    start('T', m.xid).int32(m.relations.size());
    out_.byte(static_cast<char>((m.cascade ? 1 : 0) | (m.restart_identity ? 2 : 0)));
    for (const RelationId relation : m.relations) out_.int32(raw(relation));
  }

  void operator()(const LogicalMessage& m) {
    start('M', m.xid).byte(m.message.transactional ? 1 : 0).lsn(m.lsn).string(m.message.prefix);
    out_.int32(m.message.content.size()).bytes(m.message.content);
  }

  std::string take() { return out_.take(); }

 private:
  WireWriter& start(char tag, Xid xid) { return xid == Xid::none ? out_.byte(tag) : out_.byte(tag).xid(xid); }

  static void commit(WireWriter& out, const Commit& m) {
    out.byte(0).lsn(m.commit_lsn).lsn(m.end_lsn).timestamp(m.commit_time);
  }

  WireWriter out_;
};

}  // namespace

std::string encode(const AnyMessage& message) {
  Encoder encoder;
  std::visit(encoder, message);
  return encoder.take();
}

std::string encode_tuple(TupleKind kind, std::span<const Cell> cells) {
  WireWriter out;
  out.byte(raw(kind)).int16(cells.size());
  for (const Cell& cell : cells) {
    if (cell.state == ValueState::present) {
      out.byte('t').int32(cell.text.size()).bytes(cell.text);
    } else {
      out.byte(cell.state == ValueState::unchanged ? 'u' : 'n');
    }
  }
  return out.take();
}

}  // namespace spillway::pgoutput
