try {
  await shop.refund(1).finally(() => shop.credit("settled"));
} catch {
  await shop.credit("caught");
} finally {
  await shop.credit("finally");
}

//-- boundary no approval by a program
//-- ends paused
