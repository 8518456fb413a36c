//! The session store: opening, verifying, listing, and appends to PostgreSQL.

#[cfg(unix)]
#[allow(dead_code, reason = "shared with the session crate's tests, which use the rest")]
#[path = "../../../session/tests/session/store/server.rs"]
mod server;

use std::io::Read;
use std::time::{Duration, Instant};

use hookwell::session::{
    Draft, Session, SessionId, SessionStore, Sessions, StoreOptions, TenantId,
};
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::measure::{Times, alternate, figure, peak_mib, repeat, row};
use crate::support::Home;

pub const BENCHES: &[crate::Bench] = &[
    ("sessions/long", long),
    ("sessions/list", list),
    #[cfg(unix)]
    ("sessions/postgres", postgres),
];

const WAIT: Duration = Duration::from_secs(30);

/// Makes a line of about 500 bytes.
fn event() -> Draft {
    let data = json!({"call_id": "c", "tool": "bash", "output": "x".repeat(200)});
    Draft::json("tool.after", &data).unwrap()
}

/// Shares nothing in memory with an earlier one, as in a new process.
fn open(home: &Home, options: StoreOptions) -> Sessions {
    SessionStore::open(home.path(), options).unwrap().tenant(TenantId::default())
}

fn append(session: &Session, draft: &Draft) {
    session.lock(WAIT).unwrap().commit(vec![draft.clone()]).unwrap();
}

fn long() {
    let (home, draft) = (Home::new(), event());
    let files = || open(&home, StoreOptions::default());
    let [million, thousand] = [1000, 1].map(|thousands| {
        let id = SessionId::new(format!("{thousands}k")).unwrap();
        let session = files().open_or_create(&id).unwrap();
        for _ in 0..thousands {
            session.lock(WAIT).unwrap().commit(vec![draft.clone(); 1000]).unwrap();
        }
        session.seal().unwrap();
        id
    });
    let one_shot = |id| {
        let session = files().open(id).unwrap();
        append(&session, &draft);
        session.seal().unwrap();
    };
    let (long, short) = alternate(300, || one_shot(&million), || one_shot(&thousand));
    row(
        "Open a million-event session, append, seal",
        long.p50(),
        "a thousand-event one",
        short.p50(),
        "≤ 2×",
    );

    let session = files().open(&thousand).unwrap();
    figure(
        "Append to an open session",
        format!("{:.1?}", repeat(5000, || append(&session, &draft)).p50()),
        "",
    );

    let path = files().location(&million).unwrap();
    let hash_alone = || {
        let (mut file, mut hasher) = (std::fs::File::open(&path).unwrap(), Sha256::new());
        let mut buffer = vec![0; 256 << 10];
        while let read @ 1.. = file.read(&mut buffer).unwrap() {
            hasher.update(&buffer[..read]);
        }
        hasher.finalize()
    };
    let (ours, floor) =
        alternate(3, || assert!(files().verify(&million).unwrap().status.passes()), hash_alone);
    row("Verify a million events", ours.p50(), "SHA-256 of the file", floor.p50(), "≤ 2×");
    let peak = peak_mib(&home.command(&["session", "verify", million.as_str()]));
    figure("Peak memory of `session verify` on them", format!("{peak:.0} MiB"), "< 64 MiB");
}

fn list() {
    let home = Home::empty();
    let tenant = |name: &str, count: usize| {
        let store = SessionStore::open(home.path(), StoreOptions::default()).unwrap();
        let sessions = store.tenant(name.parse().unwrap());
        for n in 0..count {
            sessions.create_with(&n.to_string().parse().unwrap(), [event()]).unwrap();
        }
        move || assert_eq!(sessions.list().unwrap().len(), count)
    };
    let (many, few) = alternate(3, tenant("many", 10_000), tenant("few", 1_000));
    row("List 10,000 sessions", many.p50(), "1,000", few.p50(), "about 10×");
}

#[cfg(unix)]
fn postgres() {
    let Some(server) = server::Server::start(true) else { return };
    let (home, database, draft) = (Home::empty(), server.database(), event());
    let sessions = open(&home, StoreOptions::default().with_url(server.url(&database)));
    let sample = sessions.create_with(&"sample".parse().unwrap(), [draft.clone()]).unwrap();
    let bytes = sample.path(1).unwrap()[1].line().len() + 1;
    server.sql(
        "app",
        &database,
        "CREATE TABLE peer (id bigserial PRIMARY KEY, line bytea NOT NULL)",
    );
    let insert = format!("INSERT INTO peer (line) VALUES ('{}');\n", "x".repeat(bytes));
    let locked = format!(
        "SELECT pg_advisory_lock(:client_id);\n{insert}SELECT pg_advisory_unlock(:client_id);\n"
    );

    for clients in [1, 8] {
        let ours = || {
            let open = |n: usize| sessions.open_or_create(&n.to_string().parse().unwrap()).unwrap();
            let (open, began): (Vec<_>, _) = ((0..clients).map(open).collect(), Instant::now());
            let client = |session| {
                let appends = std::iter::repeat_with(|| append(session, &draft));
                appends.take_while(|()| began.elapsed() < Duration::from_secs(1)).count()
            };
            let appends: usize = std::thread::scope(|scope| {
                let clients: Vec<_> =
                    open.iter().map(|session| scope.spawn(|| client(session))).collect();
                clients.into_iter().map(|client| client.join().unwrap()).sum()
            });
            began.elapsed().div_f64(appends as f64)
        };
        let pgbench = |script: &str| {
            let mut pgbench = server.program("pgbench");
            let options =
                format!("-n -M prepared -T 1 -c {clients} -j {clients} -U app -f - {database}");
            let report =
                crate::support::Ran::of(pgbench.args(options.split(' ')), script.as_bytes())
                    .expect(0)
                    .stdout;
            let rate = report.split("tps = ").nth(1).and_then(|rest| rest.split(' ').next());
            Duration::from_secs_f64(1.0 / rate.unwrap().parse::<f64>().unwrap())
        };
        let rounds = [(); 5].map(|()| [ours(), pgbench(&insert), pgbench(&locked)]);
        let [ours, theirs, floor] =
            [0, 1, 2].map(|side| Times::new(rounds.map(|round| round[side]).into()).p50());
        let beside = format!("pgbench inserting {bytes} bytes");
        row(
            &format!("An append to PostgreSQL, {clients} at a time"),
            ours,
            &beside,
            theirs,
            "≤ 2×",
        );
        row("Its floor: pgbench inserting under a lock", floor, &beside, theirs, "");
    }
}
