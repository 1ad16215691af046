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
 * The key of `narthex ui` is shared with new tabs. It is worthless once that command has ended.
 * @param {string} key
 */
export function keepKey(key) {
  signOut();
  localStorage.setItem(OF_CLI, key);
}
