//! The adapters' sources, which the `hookwell` command installs. Not a stable API.

macro_rules! sources {
    ($($path:literal),* $(,)?) => {
        &[$(($path, include_str!($path))),*]
    };
}

/// Pi runs TypeScript as it is. The paths are those of this folder, so the imports hold.
#[doc(hidden)]
pub const PI_EXTENSION: &[(&str, &str)] = sources![
    "pi/src/bridge.ts",
    "pi/src/gates.ts",
    "pi/src/index.ts",
    "pi/src/mirror.ts",
    "pi/src/offers.ts",
    "pi/src/people.ts",
    "pi/src/session.ts",
    "pi/src/stream.ts",
    "pi/src/turns.ts",
    "typescript/src/client.ts",
    "typescript/src/errors.ts",
    "typescript/src/follow.ts",
    "typescript/src/index.ts",
    "typescript/src/link.ts",
    "typescript/src/node.ts",
    "typescript/src/session.ts",
    "typescript/src/timeline.ts",
    "typescript/src/websocket.ts",
];
