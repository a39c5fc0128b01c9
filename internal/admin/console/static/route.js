// The place in the console is kept in the URL's fragment, so that a view can be bookmarked, and
// neither the broker nor a proxy has to know the pages.

export function query(params) {
  const text = new URLSearchParams(Object.entries(params).filter(([, value]) => value)).toString();
  return text && `?${text}`;
}

export const href = (page, params = {}) => `#/${page}${query(params)}`;

export function here() {
  const [, page, search] = location.hash.match(/^#?\/?([^?]*)(.*)$/s);
  return { page, params: Object.fromEntries(new URLSearchParams(search)) };
}

// changed is the address of this page with some parameters replaced.
export const changed = (changes) => href(here().page, { ...here().params, ...changes });

export const go = (address) => location.assign(address);

// refine is go without a step in the history, for each letter of a search.
export const refine = (changes) => location.replace(changed(changes));
