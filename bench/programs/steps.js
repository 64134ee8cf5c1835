async () => {
  let sum = 0;
  for (let step = 0; step < 20; step++) sum += (await tools.echo({ step })).step;
  return sum;
}
