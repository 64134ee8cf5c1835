// Package deploy proves what is shipped: the bundle runs wherever it is unpacked, the manifests keep their posture and
// their arithmetic and are admitted by a real API server, and a rolling restart behind a load balancer loses no run.
package deploy
