//! `extism-runner GUEST EVENTS fresh|reused ROUNDS GAP_MICROS` prints each call's nanoseconds.

use std::time::{Duration, Instant};

use extism::{CompiledPlugin, Error, Manifest, Plugin, PluginBuilder, Wasm};

fn main() -> Result<(), Error> {
    let arguments: Vec<String> = std::env::args().collect();
    let [_, guest, events, mode, rounds, gap] = &arguments[..] else {
        return Err(Error::msg("usage: GUEST EVENTS fresh|reused ROUNDS GAP_MICROS"));
    };
    let (events, gap) = (std::fs::read_to_string(events)?, Duration::from_micros(gap.parse()?));
    let manifest = Manifest::new([Wasm::data(std::fs::read(guest)?)])
        .with_timeout(Duration::from_secs(1))
        .with_config_key("blocked", r#"["npm publish", "cargo publish", "twine upload"]"#);
    // The budget of a reused plug-in has to last for all its calls.
    let builder = PluginBuilder::new(manifest).with_fuel_limit(1 << 50).with_cache_disabled();
    let compiled = CompiledPlugin::new(builder)?;
    let mut reused = Plugin::new_from_compiled(&compiled)?;

    let mut times = Vec::new();
    for event in std::iter::repeat_n(events.lines(), rounds.parse()?).flatten() {
        std::thread::sleep(gap);
        let start = Instant::now();
        let answer: String = match mode.as_str() {
            "fresh" => Plugin::new_from_compiled(&compiled)?.call("gate", event)?,
            _ => reused.call("gate", event)?,
        };
        times.push(start.elapsed());
        assert!(answer.starts_with('['), "{answer}");
    }
    times.iter().for_each(|time| println!("{}", time.as_nanos()));
    Ok(())
}
