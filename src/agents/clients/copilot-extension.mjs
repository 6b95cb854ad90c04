// Written by `termkeep setup copilot`, and removed by its --undo. It has each command's shell source the script that
// observes checks.
import { existsSync } from "node:fs";
// @ts-expect-error Copilot CLI provides this module to its extensions.
import { joinSession } from "@github/copilot-sdk/extension";

const SCRIPT = "startup.sh";

const session = await joinSession({});
if (existsSync(SCRIPT)) {
  await session.rpc.options.update({ shell: { initScripts: [{ path: SCRIPT, shell: "bash" }] } }).catch(() => {});
}
