// The package's own command line needs a newer Node.js than its library does.
import { createEmulator } from "emulate";

const [port, seed] = [Number(process.argv[2]), JSON.parse(process.argv[3])];
await createEmulator({ service: "slack", seed, port, hostname: "127.0.0.1", baseUrl: `http://127.0.0.1:${port}` });
console.log("listening");
