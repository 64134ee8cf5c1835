async () => {
  const record = (id) => ({
    id,
    number: 4000 + id,
    title: `Fix the handling of case ${id} in the importer`,
    state: id % 3 ? "open" : "closed",
    user: { login: `user${id % 37}`, id: 9000 + (id % 37), url: `https://api.test/users/user${id % 37}`, admin: id % 11 === 0 },
    labels: [{ name: ["bug", "docs", "feature"][id % 3], color: "d73a4a" }, { name: `area/${id % 7}`, color: "0e8a16" }],
    score: (id % 97) / 8,
    milestone: null,
    created_at: new Date(1700000000000 + id * 3600000).toISOString(),
  });
  const all = [];
  for (let page = 0; page < 10; page++) {
    const { items } = await tools.echo({ page, items: Array.from({ length: 100 }, (_, i) => record(page * 100 + i)) });
    all.push(...items);
  }
  const byUser = new Map();
  for (const { user, state, labels, score } of all) {
    const group = byUser.get(user.login) ?? { open: 0, bugs: 0, score: 0 };
    if (state === "open") group.open++;
    if (labels.some((label) => label.name === "bug")) group.bugs++;
    group.score += score;
    byUser.set(user.login, group);
  }
  return [...byUser].sort((a, b) => b[1].score - a[1].score || (a[0] < b[0] ? -1 : 1)).slice(0, 3);
}
