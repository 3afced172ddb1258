/** HTTP requests. URLs are relative, so they carry the token in the page's own path. */

/** @import {Failure} from "./types.js" */

export class RequestError extends Error {
  /** @param {number} status 0 if the server did not answer. @param {Failure} failure */
  constructor(status, failure) {
    super(failure.message);
    this.status = status;
    this.failure = failure;
  }
}

/** @param {unknown} error @returns {Failure} */
export function getFailure(error) {
  return error instanceof RequestError ? error.failure : { message: String(error) };
}

/**
 * @param {string} method
 * @param {string} path
 * @param {Blob | object} [body]
 */
export async function sendRequest(method, path, body) {
  const content = body instanceof Blob ? body : JSON.stringify(body);
  const response = await fetch(`api/${path}`, { method, body: content }).catch(() => null);
  if (!response || response.status === 401) {
    throw new RequestError(0, {
      message:
        "faircut has stopped. Run “faircut serve” again and use the page that it opens. " +
        "Everything that was saved is still there.",
    });
  }
  if (response.ok) return response;
  const failure = await response.json().catch(() => ({ message: response.statusText }));
  throw new RequestError(response.status, failure);
}

/**
 * @param {string} method
 * @param {string} path
 * @param {Blob | object} [body]
 */
export async function requestJson(method, path, body) {
  return (await sendRequest(method, path, body)).json();
}
