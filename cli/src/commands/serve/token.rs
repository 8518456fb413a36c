//! `hookwell token`.

use std::time::Duration;

use hookwell_server::rpc::{Role, TokenInfo, Tokens};
use serde::Serialize;
use serde_json::json;

use crate::context::{Context, table};
use crate::failure::Result;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Make a token for --tenant, and print it. Only its hash is kept
    #[command(alias = "create")]
    New {
        /// Recorded with every change and answer that it makes
        name: String,
        /// read-only, runtime or admin
        #[arg(long, default_value = "runtime")]
        role: Role,
        /// How long it works, such as 12h or 90d [default: until it is revoked]
        #[arg(long, value_name = "TIME", value_parser = lifetime)]
        expires: Option<Duration>,
    },
    /// List every tenant's tokens
    List,
    /// End a token of --tenant, and its open connections
    #[command(alias = "remove")]
    Revoke { name: String },
}

fn lifetime(text: &str) -> std::result::Result<Duration, &'static str> {
    let days = jiff::SpanRelativeTo::days_are_24_hours();
    let span = text.to_lowercase().parse::<jiff::Span>().and_then(|span| span.to_duration(days));
    let lifetime = span.ok().and_then(|span| Duration::try_from(span).ok());
    lifetime.filter(|it| !it.is_zero()).ok_or("give a time in s, m, h, d or w, such as 90d")
}

impl Command {
    pub fn run(self, context: &Context) -> Result {
        let tokens = Tokens::open(context.host()?.home());
        match self {
            Self::New { name, role, expires } => {
                #[derive(Serialize)]
                struct Made<'a> {
                    token: &'a str,
                    #[serde(flatten)]
                    info: TokenInfo,
                }
                let (secret, info) = tokens.create(&name, &context.tenant_id()?, role, expires)?;
                context.print(&Made { token: &secret, info }, || secret.clone())
            }
            Self::List => {
                let tokens = tokens.list()?;
                let row = |token: &TokenInfo| {
                    let expires = token.expires.map_or("never".into(), |time| format!("{time:.0}"));
                    let (role, created) = (token.role.to_string(), format!("{:.0}", token.created));
                    [token.name.clone(), token.tenant.clone(), role, created, expires]
                };
                context.print(&json!({"tokens": tokens}), || match tokens.is_empty() {
                    true => "no tokens; make one with: hookwell token new NAME".to_owned(),
                    false => table(
                        ["NAME", "TENANT", "ROLE", "CREATED", "EXPIRES"],
                        tokens.iter().map(row),
                    ),
                })
            }
            Self::Revoke { name } => {
                tokens.revoke(&name, &context.tenant_id()?)?;
                context.print(&json!({"revoked": name}), || format!("revoked {name}"))
            }
        }
    }
}
