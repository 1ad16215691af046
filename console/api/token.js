// The bearer token, unless a proxy adds it.

const TYPED = "narthex-token";
const OF_CLI = "narthex-key";

export const token = () => sessionStorage.getItem(TYPED) ?? localStorage.getItem(OF_CLI);

export const isTyped = () => sessionStorage.getItem(TYPED) !== null;

/**
 * It goes with the tab.
 * @param {string} typed
 */
export const signIn = (typed) => sessionStorage.setItem(TYPED, typed);

export const signOut = () => sessionStorage.removeItem(TYPED);

/**
 * The key of `narthex ui` is shared with new tabs. It is worthless once that command has ended. Anywhere else, a link
 * could use this to make someone work under its author's token.
 * @param {string} key
 */
export function keepKey(key) {
  const isLoopback = ["127.0.0.1", "localhost"].includes(location.hostname);
  if (isLoopback && /^[0-9a-f]{64}$/.test(key)) localStorage.setItem(OF_CLI, key);
}
