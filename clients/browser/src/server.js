// Every request leaves through here, and none leaves in device-only mode.
import { MemoryHubError } from "./errors.js";

const TIMEOUT_MS = 30_000;
const PROTOCOL = "memoryhub.sync";

export const WIPING = ["erased", "device_revoked"];

export class Server {
  #options;
  #replica;

  constructor(options, replica) {
    this.#options = options;
    this.#replica = replica;
  }

  /** An expired token is tried first, because its refusal says whether the replica must be wiped. */
  async call(method, path, fields = {}) {
    if (!this.#replica.state.token) await this.#renew();
    try {
      return await this.#send(method, path, fields);
    } catch (error) {
      if (error.status !== 401 || WIPING.includes(error.code)) throw error;
      await this.#renew();
      return this.#send(method, path, fields);
    }
  }

  /** A socket that sends a message whenever there is something to pull. */
  listen() {
    this.#checkAllowed();
    return new WebSocket(this.#address("/sync/live").replace(/^http/, "ws"), [PROTOCOL, this.#replica.state.token]);
  }

  async #send(method, path, fields) {
    this.#checkAllowed();
    const headers = { Authorization: `Bearer ${this.#replica.state.token}` };
    const query = method === "GET" && Object.keys(fields).length ? `?${new URLSearchParams(fields)}` : "";
    const body =
      method === "GET"
        ? {}
        : { body: JSON.stringify(fields), headers: { ...headers, "Content-Type": "application/json" } };
    const signal = AbortSignal.timeout(TIMEOUT_MS);
    const response = await fetch(this.#address(path) + query, {
      method,
      headers,
      signal,
      credentials: "omit",
      referrerPolicy: "strict-origin",
      ...body,
    }).catch(unreachable);
    const reply = await response.json().catch(unreachable);
    if (response.ok) return reply;
    const { code = "unavailable", message = `The server answered ${response.status}.`, field } = reply?.error ?? {};
    throw new MemoryHubError(code, message, { status: response.status, field });
  }

  async #renew() {
    this.#checkAllowed();
    const { deviceId, personId } = this.#replica.state;
    const given = await Promise.resolve(deviceId).then(this.#options.getToken).catch(unreachable);
    if (given?.error) throw new MemoryHubError(given.error.code, given.error.message);
    if (!given?.token || given.user_id !== this.#options.userId) {
      throw new MemoryHubError("no_token", "getToken must return the reply of POST /devices/token for this userId.");
    }
    if (personId && personId !== given.person_id) throw new MemoryHubError("erased", "The person has been erased.");
    await this.#replica.change((draft) => draft.set({ token: given.token, personId: given.person_id }));
  }

  #checkAllowed() {
    if (!this.#replica.state.deviceId) throw new MemoryHubError("closed", "The replica has been closed or wiped.");
    if (this.#replica.state.deviceOnly) throw new MemoryHubError("device_only", "Device-only mode is on.");
  }

  #address(path) {
    return `${this.#options.url}/api/v1${path}`;
  }
}

/** @returns {never} */
function unreachable(cause) {
  const message = "The server could not be reached, or the project does not list this origin.";
  throw new MemoryHubError("offline", message, { cause });
}
