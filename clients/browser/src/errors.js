export class MemoryHubError extends Error {
  /** @param {string} code @param {string} message @param {{status?: number, field?: string, cause?: unknown}} more */
  constructor(code, message, { status = 0, field = null, cause } = {}) {
    super(message, { cause });
    this.name = "MemoryHubError";
    this.code = code;
    this.status = status;
    this.field = field;
  }
}
