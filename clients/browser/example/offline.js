// A service worker that lets the example page reload with no connection. example.js fills the cache.
self.addEventListener("install", () => self.skipWaiting());
self.addEventListener("activate", (event) => event.waitUntil(self.clients.claim()));

self.addEventListener("fetch", (event) => {
  const { request } = event;
  if (request.method !== "GET" || new URL(request.url).pathname.startsWith("/api/")) return;
  const kept = async () => (await caches.match(request, { ignoreVary: true })) ?? Response.error();
  event.respondWith(fetch(request).catch(kept));
});
