#include "support/sql.hpp"

#include <array>

#include <libpq-fe.h>

namespace spillway::test {
namespace {

using Result = std::unique_ptr<PGresult, decltype(&PQclear)>;

PGconn* open_connection(const std::string& conninfo) {
  const std::array<const char*, 3> keywords{"client_encoding", "dbname", nullptr};
  const std::array<const char*, 3> values{"UTF8", conninfo.c_str(), nullptr};
  return PQconnectdbParams(keywords.data(), values.data(), /*expand_dbname=*/1);
}

Result execute(PGconn* connection, const std::string& sql, const Parameters& parameters) {
  std::vector<const char*> values;
  values.reserve(parameters.size());
  for (const std::string& parameter : parameters) values.push_back(parameter.c_str());
  Result result(values.empty() ? PQexec(connection, sql.c_str())
                               : PQexecParams(connection, sql.c_str(), static_cast<int>(values.size()), nullptr,
                                              values.data(), nullptr, nullptr, 0),
                PQclear);
  const ExecStatusType status = PQresultStatus(result.get());
  if (status != PGRES_COMMAND_OK && status != PGRES_TUPLES_OK) {
    throw std::runtime_error(PQerrorMessage(connection) + ("in: " + sql.substr(0, 300)));
  }
  return result;
}

}  // namespace

Sql::Sql(const std::string& conninfo) : connection_(open_connection(conninfo), PQfinish) {
  if (PQstatus(handle()) != CONNECTION_OK) throw std::runtime_error(PQerrorMessage(handle()));
  const PQnoticeProcessor ignore = [](void* /*context*/, const char* /*notice*/) {};
  PQsetNoticeProcessor(handle(), ignore, nullptr);
}

void Sql::exec(const std::string& sql, const Parameters& parameters) { execute(handle(), sql, parameters); }

Rows Sql::rows(const std::string& sql, const Parameters& parameters) {
  const Result result = execute(handle(), sql, parameters);
  Rows table;
  for (int row = 0; row < PQntuples(result.get()); ++row) {
    auto& cells = table.emplace_back();
    for (int field = 0; field < PQnfields(result.get()); ++field) {
      auto& cell = cells.emplace_back();
      if (PQgetisnull(result.get(), row, field) == 0) cell = PQgetvalue(result.get(), row, field);
    }
  }
  return table;
}

std::vector<std::string> Sql::column(const std::string& sql, const Parameters& parameters) {
  std::vector<std::string> values;
  for (auto& row : rows(sql, parameters)) values.push_back(std::move(row.at(0)).value_or(""));
  return values;
}

std::string Sql::value(const std::string& sql, const Parameters& parameters) {
  const std::vector<std::string> values = column(sql, parameters);
  if (values.size() != 1) throw std::runtime_error(std::to_string(values.size()) + " rows, not one, from: " + sql);
  return values.front();
}

bool Sql::holds(const std::string& sql, const Parameters& parameters) {
  return column(sql, parameters) == std::vector<std::string>{"t"};
}

}  // namespace spillway::test
