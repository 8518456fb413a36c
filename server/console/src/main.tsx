import { render } from "preact";
import { adoptKey } from "./api/auth.ts";
import { connect } from "./api/connection.ts";
import { followLinks } from "./router.ts";
import { App } from "./shell/app.tsx";
import { listenForKeys } from "./shell/keys.tsx";
import { applyTheme } from "./shell/theme.ts";

applyTheme();
adoptKey();
followLinks();
listenForKeys();
void connect();
render(<App />, document.getElementById("app") ?? document.body);
