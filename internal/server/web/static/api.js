// Calling the server.

const key = "billet.token";

export const token = {
  get: () => sessionStorage.getItem(key),
  set: (text) => sessionStorage.setItem(key, text),
  clear: () => sessionStorage.removeItem(key),
};

// path`tenancy/${name}` keeps each value within one segment.
export const path = (parts, ...values) => String.raw(parts, ...values.map(encodeURIComponent));

// Resolves to the data of the reply. A refusal is thrown, with its status and the fields of its body.
export async function call(method, route, body, headers = {}) {
  const response = await fetch(`api/v1/${route}`, {
    method,
    cache: "no-store",
    headers: { Authorization: `Bearer ${token.get()}`, ...headers },
    body: body instanceof FormData ? body : JSON.stringify(body),
  });
  const reply = await response.json().catch(() => ({}));
  if (!reply.success) {
    throw Object.assign(new Error(reply.reason ?? `the server answered HTTP ${response.status}`), reply, { status: response.status });
  }
  return reply.data;
}

export const get = (route) => call("GET", route);
