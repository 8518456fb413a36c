//! Moving sessions between the home and a database.

use hookwell::session::{Durability, SessionId, SessionStore, StoreOptions};

use super::integrity::{Verdict, report};
use crate::context::Context;
use crate::failure::{Failure, Result};

#[derive(clap::Args)]
pub struct Migrate {
    /// The sessions to move [default: all of the tenant's, with its tombstones]
    ids: Vec<SessionId>,
    /// Where they go
    #[arg(long, value_enum, ignore_case = true)]
    to: Target,
    /// The database [default: `[storage] url` in config.toml]; give its password in PGPASSWORD
    #[arg(long)]
    url: Option<String>,
    /// Move every tenant's sessions
    #[arg(long, conflicts_with = "ids")]
    all_tenants: bool,
    /// Copy, and leave the originals; erasing a session later does not reach them
    #[arg(long)]
    keep: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Target {
    Postgres,
    Files,
}

impl Migrate {
    pub fn run(self, context: &Context) -> Result {
        let host = context.host()?;
        // The original goes as soon as its copy is made, so the copy must be on disk.
        let options = StoreOptions::default().with_durability(Durability::Sync);
        let files = SessionStore::open(host.home(), options.clone())?;
        let database = match self.url {
            Some(url) => SessionStore::open(host.home(), options.with_url(url))?,
            None if host.store().is_database() => host.store().clone(),
            None => {
                return Err(Failure::usage(
                    "name the database with --url, or set `[storage] url` in config.toml",
                ));
            }
        };
        database.ping()?;
        let (from, to) = match self.to {
            Target::Postgres => (files, database),
            Target::Files => (database, files),
        };

        let mut verdicts = Vec::new();
        let mut move_all = || -> Result {
            for tenant in
                if self.all_tenants { from.tenants()? } else { vec![context.tenant_id()?] }
            {
                let (sessions, mut ids) = (from.tenant(tenant), self.ids.clone());
                if ids.is_empty() {
                    sessions.migrate_tombstones(&to)?;
                    ids.extend(sessions.list()?.into_iter().map(|summary| summary.id));
                }
                for session in ids {
                    let verification = sessions.migrate(&session, &to, self.keep)?.verification;
                    verdicts.push(Verdict { session, verification });
                }
            }
            Ok(())
        };
        // What has moved is reported even if the rest could not.
        let outcome = move_all();
        let reported = report(context, &verdicts);
        if outcome.is_ok() && !self.keep && to.is_database() != host.store().is_database() {
            let change = if to.is_database() { "set" } else { "remove" };
            context.warn(format!(
                "to use the sessions there, {change} `[storage] url` in config.toml"
            ));
        }
        outcome.and(reported)
    }
}
