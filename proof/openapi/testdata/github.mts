const issues = await github.issues_list_for_repo({ owner: "o", repo: "r", state: "open", per_page: 100 });
export const logins: (string | undefined)[] = issues.map((issue) => issue.user?.login);
const made = await github.issues_create({ owner: "o", repo: "r", body: { title: "t", labels: ["bug"] } });
export const number: number = made.number;

// @ts-expect-error a user may be null
export const login = made.user.login;
// @ts-expect-error there is no such state
await github.issues_list_for_repo({ owner: "o", repo: "r", state: "shut" });
// @ts-expect-error a title is required
await github.issues_create({ owner: "o", repo: "r", body: {} });
