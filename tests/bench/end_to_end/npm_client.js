// Reads a backlog with pg-logical-replication at its fastest: no acknowledgement until the end.
// Usage: node npm_client.js CONNECTION_JSON SLOT PUBLICATION LAST_COMMIT_LSN

const { LogicalReplicationService, PgoutputPlugin } = require("pg-logical-replication");

const [connection, slot, publication, lastCommit] = process.argv.slice(2);
const service = new LogicalReplicationService(JSON.parse(connection), { acknowledge: { auto: false } });
let rows = 0;

function fail(error) {
  console.error(error);
  process.exit(1);
}

service.on("error", fail);
service.on("data", (lsn, { tag }) => {
  if (tag === "insert" || tag === "update" || tag === "delete") rows += 1;
  if (tag === "commit" && lsn === lastCommit) {
    service.acknowledge(lsn);
    console.log(JSON.stringify({ rows }));
    process.exit(0);
  }
});
service.subscribe(new PgoutputPlugin({ protoVersion: 1, publicationNames: [publication] }), slot).catch(fail);
