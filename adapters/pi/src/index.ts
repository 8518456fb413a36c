/** Hookwell as a Pi extension. */

import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";

import { dialWebSocket, type Dial } from "../../typescript/src/index.ts";
import { dialProcess, dialSocket, type SpawnOptions } from "../../typescript/src/node.ts";
import { Bridge } from "./bridge.ts";
import { enforceGates } from "./gates.ts";
import { offerTools } from "./offers.ts";
import { followSession } from "./session.ts";
import { forwardStream } from "./stream.ts";
import { followTurns } from "./turns.ts";

/** The extension, starting the server that `options` name unless `HOOKWELL_URL` names one that runs. */
export function hookwell(options: SpawnOptions = {}): (pi: ExtensionAPI) => void {
  return (pi) => {
    const bridge = new Bridge(dialFor(options));
    followSession(pi, bridge);
    enforceGates(pi, bridge);
    followTurns(pi, bridge);
    forwardStream(pi, bridge);
    offerTools(pi, bridge);
  };
}

function dialFor(options: SpawnOptions): Dial {
  const { HOOKWELL_URL: url, HOOKWELL_TOKEN: token } = process.env;
  if (!url) return dialProcess(options);
  return url.startsWith("unix:") ? dialSocket(url.slice("unix:".length)) : dialWebSocket(url, { token });
}

export default hookwell();
