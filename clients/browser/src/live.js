// Decides when to sync: on a notice from the server, on coming online, and once a minute besides.
const POLL_MS = 60_000;
const FIRST_RETRY_MS = 1_000;

export class Live {
  #sync;
  #listen;
  #socket;
  #timer;
  #retry = FIRST_RETRY_MS;
  #running = false;

  /** `sync` resolves to whether it worked. */
  constructor(sync, listen) {
    this.#sync = sync;
    this.#listen = listen;
  }

  start() {
    if (this.#running) return;
    this.#running = true;
    addEventListener("online", this.now);
    this.now();
  }

  stop() {
    this.#running = false;
    removeEventListener("online", this.now);
    clearTimeout(this.#timer);
    this.#socket?.close();
    this.#socket = undefined;
  }

  now = async () => {
    if (!this.#running) return;
    const worked = await this.#sync();
    if (!this.#running) return;
    if (worked) this.#connect();
    if (worked && this.#socket.readyState === WebSocket.OPEN) this.#retry = FIRST_RETRY_MS;
    this.#after(worked ? POLL_MS : this.#backOff());
  };

  #connect() {
    if (this.#socket) return;
    const socket = (this.#socket = this.#listen());
    socket.onmessage = this.now;
    socket.onopen = this.now; // Nobody announced what changed while it was connecting.
    socket.onclose = () => {
      if (this.#socket !== socket) return;
      this.#socket = undefined;
      this.#after(this.#backOff());
    };
  }

  #backOff() {
    const wait = this.#retry * (0.5 + Math.random() / 2);
    this.#retry = Math.min(2 * this.#retry, POLL_MS);
    return wait;
  }

  #after(wait) {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(this.now, wait);
  }
}
