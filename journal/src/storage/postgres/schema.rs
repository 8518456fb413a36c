//! The tables, made and upgraded by whichever host comes first.

use deadpool_postgres::Client;
use tokio_postgres::Error;
use tokio_postgres::error::SqlState;

/// In order. One that has been released never changes.
const MIGRATIONS: &[&str] = &[include_str!("migrations/1.sql")];
pub(super) const VERSION: i32 = MIGRATIONS.len() as i32;

const CURRENT: &str = "SELECT coalesce(max(version), 0) FROM hookwell_migrations";

/// Applies the migrations that the database lacks, and gives its version, which may be newer.
pub(super) async fn migrate(client: &mut Client) -> Result<i32, Error> {
    match client.query_one(CURRENT, &[]).await.and_then(|row| row.try_get(0)) {
        Ok(version) if version >= VERSION => return Ok(version),
        Err(error) if error.code() != Some(&SqlState::UNDEFINED_TABLE) => return Err(error),
        _ => {}
    }
    let transaction = client.transaction().await?;
    let start = "SELECT pg_advisory_xact_lock(hashtext('hookwell'), 0);
        CREATE TABLE IF NOT EXISTS hookwell_migrations (
            version integer PRIMARY KEY, applied timestamptz NOT NULL DEFAULT now())";
    transaction.batch_execute(start).await?;
    let found: i32 = transaction.query_one(CURRENT, &[]).await?.try_get(0)?;
    for (version, sql) in (1..).zip(MIGRATIONS).filter(|(version, _)| *version > found) {
        transaction.batch_execute(sql).await?;
        transaction.execute("INSERT INTO hookwell_migrations VALUES ($1)", &[&version]).await?;
    }
    transaction.commit().await?;
    Ok(found.max(VERSION))
}
