//! The clients as users get them: built into a package, installed elsewhere, and run from there.

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use super::model;
use super::peer::Listener;
use super::streams::expand;
use crate::support::{BINARY, Home, Ran, checkout, tool};

/// `program` in the scratch folder, which is also its `HOME`, with nothing of our environment.
fn command(home: &Home, program: &Path) -> Command {
    let mut command = Command::new(program);
    let path = format!("{}:/usr/bin:/bin", program.parent().unwrap().display());
    std::fs::create_dir_all(home.scratch("user")).unwrap();
    command
        .current_dir(home.scratch(""))
        .env_clear()
        .env("PATH", path)
        .env("HOME", home.scratch("user"));
    command.envs(home.command(&[]).get_envs().filter_map(|(name, value)| Some((name, value?))));
    command.env("HOOKWELL_BIN", BINARY).env("PYTHONPATH", home.scratch("site"));
    command.env("PYTHONDONTWRITEBYTECODE", "1").env("npm_config_update_notifier", "false");
    command
}

#[track_caller]
fn succeed(command: &mut Command) -> Ran {
    Ran::of(command, b"").expect(0)
}

fn copy_in(home: &Home, file: &str) -> String {
    let name = Path::new(file).file_name().unwrap().to_str().unwrap();
    home.write(name, std::fs::read(checkout(file)).unwrap())
}

fn run_suite(home: &Home, suite: &mut Command) -> Ran {
    let (network, token) = Listener::with_token(home, "runtime");
    let _local = Listener::start(home, "unix:rpc.sock", &[]);
    suite.env("HOOKWELL_URL", &network.url).env("HOOKWELL_TOKEN", token);
    succeed(suite.env("HOOKWELL_SOCKET", "rpc.sock"))
}

fn run_agent(home: &Home, agent: &mut Command) {
    let (url, requests) = model::start();
    let precious = home.write("user/precious.txt", "keep");
    agent.args(["scripted", "tidy up"]).env("SESSION", "agent");

    let ran = succeed(agent.env("OPENAI_BASE_URL", url).env("OPENAI_API_KEY", "made-up"));

    assert_eq!(ran.stdout, "Looking. Tidying. All done.");
    assert!(Path::new(&precious).exists());
    let shown = requests.try_iter().nth(2).unwrap()["messages"].take();
    let roles: Vec<_> =
        shown.as_array().unwrap().iter().map(|it| it["role"].as_str().unwrap()).collect();
    assert_eq!(roles, ["user", "assistant", "tool", "assistant", "tool"]);
    assert!(
        shown[2].to_string().contains("found-42") && shown[4].to_string().contains("blocked: "),
        "{shown}"
    );
    let last =
        home.log("agent").into_iter().rfind(|line| line["type"] == "assistant.message").unwrap();
    let texts: Value =
        expand(&last["data"]["stream"]).iter().map(|it| it["chunk"]["text"].clone()).collect();
    assert_eq!(texts, json!(["All ", "done."]));
    assert_eq!(home.json(&["session", "verify", "agent"])["status"], "sealed");
}

#[test]
fn the_python_client_installs_from_a_wheel_and_runs_its_tests_and_its_agent() {
    let Some(python) = tool("HOOKWELL_TEST_CLIENT_PYTHON") else { return };
    let home = Home::new();
    let python = || command(&home, &python);
    let pip = ["-m", "pip", "--disable-pip-version-check"];
    let build = ["wheel", "--no-index", "--no-deps", "--no-build-isolation", "--wheel-dir", "dist"];
    succeed(python().args(pip).args(build).arg(checkout("adapters/python")));
    let install = [
        "install",
        "--no-index",
        "--no-deps",
        "--find-links",
        "dist",
        "--target",
        "site",
        "hookwell",
    ];
    succeed(python().args(pip).args(install));
    assert!(home.scratch("site/hookwell/py.typed").exists());

    copy_in(&home, "adapters/python/tests/test_client.py");
    run_suite(&home, python().args(["-m", "unittest", "test_client"])).says("Ran 8 tests");
    run_agent(&home, python().arg(copy_in(&home, "adapters/python/examples/agent.py")));
}

#[test]
fn the_typescript_client_installs_from_a_tarball_and_runs_its_tests_and_its_agent() {
    let Some(node) = tool("HOOKWELL_TEST_CLIENT_NODE") else { return };
    let home = Home::new();
    let npm = || command(&home, &node.with_file_name("npm"));
    let source = checkout("adapters/typescript");
    home.write("package.json", r#"{"private": true, "type": "module"}"#);
    let packed = succeed(npm().args(["pack", "--offline", "--silent"]).arg(&source)).stdout;
    succeed(npm().args(["install", "--offline", "--no-audit", "--no-fund", packed.trim()]));
    assert!(home.scratch("node_modules/hookwell/dist/index.d.ts").exists());
    std::os::unix::fs::symlink(
        source.join("node_modules/openai"),
        home.scratch("node_modules/openai"),
    )
    .unwrap();

    let suite = copy_in(&home, "adapters/typescript/test/client.test.ts");
    let ran = run_suite(
        &home,
        command(&home, &node).args([
            "--test",
            "--test-reporter=tap",
            "--test-timeout=300000",
            &suite,
        ]),
    );
    assert!(ran.stdout.contains("# pass 10\n"), "{}", ran.stdout);
    run_agent(
        &home,
        command(&home, &node).arg(copy_in(&home, "adapters/typescript/examples/agent.ts")),
    );
}
