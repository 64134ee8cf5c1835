// Calls of GitHub's tools. Each line marked as an error must be one.

const repository = { owner: "o", repo: "r" };
await github.get_me();
await github.create_issue({ ...repository, title: "t" });
await github.actions_list({ ...repository, method: "list_workflows", page: 2 });
await github.push_files({ ...repository, branch: "b", message: "m", files: [{ path: "p", content: "c" }] });
await github.update_issue_type({ ...repository, issue_number: 1, issue_type: null });
// @ts-expect-error
await github.create_issue(repository);
// @ts-expect-error
await github.actions_list({ ...repository, method: "list_everything" });
// @ts-expect-error
await github.push_files({ ...repository, branch: "b", message: "m", files: [{ path: "p" }] });
// @ts-expect-error
await github.list_branches({ ...repository, page: "2" });
// @ts-expect-error
await github.delete_everything();

export {};
