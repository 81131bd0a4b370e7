#pragma once

// The messages of pgoutput's protocols 1 and 2. Views point into the bytes that were decoded. Where a message has an
// `xid` marked "in a stream", the wire carries it only between StreamStart and StreamStop, and it is none elsewhere.

#include <string_view>
#include <variant>
#include <vector>

#include <spillway/transaction.hpp>

namespace spillway::pgoutput {

struct Begin {
  Lsn commit_lsn{};
  Timestamp commit_time{};
  Xid xid{};
};

struct Commit {
  Lsn commit_lsn{};
  Lsn end_lsn{};
  Timestamp commit_time{};
};

struct Origin {
  Lsn origin_lsn{};
  std::string_view name{};
};

struct RelationMessage {
  struct Attribute {
    bool key = false;
    std::string_view name{};
    TypeId type{};
    std::int32_t type_modifier = -1;
  };

  Xid xid{};  ///< In a stream.
  RelationId id{};
  std::string_view schema{};  ///< Empty for pg_catalog.
  std::string_view name{};
  ReplicaIdentity identity = ReplicaIdentity::primary_key;
  std::vector<Attribute> attributes{};
};

/// Precedes a Relation that uses a user's type. For a domain, `schema` and `name` are those of its base type.
struct TypeMessage {
  Xid xid{};  ///< In a stream.
  TypeId id{};
  std::string_view schema{};  ///< Empty for pg_catalog.
  std::string_view name{};
};

/// Insert, Update or Delete. The tuples stay undecoded until a sink wants them: see `decode_tuples`.
struct RowMessage {
  Op op = Op::insert;
  Xid xid{};  ///< In a stream: the subtransaction's.
  RelationId relation{};
  std::string_view tuples{};
};

struct TruncateMessage {
  Xid xid{};  ///< In a stream: the subtransaction's.
  bool cascade = false;
  bool restart_identity = false;
  std::vector<RelationId> relations{};
};

struct LogicalMessage {
  Xid xid{};  ///< In a stream: always the top level's.
  Lsn lsn{};  ///< Where its record ends.
  Message message{};
};

struct StreamStart {
  Xid xid{};
  bool first_segment = false;
};

struct StreamStop {};

struct StreamCommit {
  Xid xid{};
  Commit commit{};
};

struct StreamAbort {
  Xid xid{};
  Xid subxid{};  ///< Equal to `xid` when the whole transaction is rolled back.
};

using AnyMessage = std::variant<RowMessage, Begin, Commit, Origin, RelationMessage, TypeMessage, TruncateMessage,
                                LogicalMessage, StreamStart, StreamStop, StreamCommit, StreamAbort>;

/// Whether a message lies between StreamStart and StreamStop.
enum class Framing : bool { plain, streamed };

}  // namespace spillway::pgoutput
