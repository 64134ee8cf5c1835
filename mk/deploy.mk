# The programs against which proof/deploy tries the manifests and a rolling restart.
DEPLOY_PEERS := $(CURDIR)/.cache/deploy

$(DEPLOY_PEERS)/kubernetes/bin/kube-apiserver:
	scripts/conda $(DEPLOY_PEERS)/kubernetes kubernetes-server=1.34.3 etcd=3.4.16

# conda-forge has no HAProxy, so this is the system's: 2.6 on Debian 12.
$(DEPLOY_PEERS)/haproxy:
	export PATH="$$PATH:/usr/sbin"; \
	command -v haproxy || { apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends haproxy; } || \
		{ echo 'Install HAProxy 2.4 or later, and make again.' >&2; exit 1; }; \
	mkdir -p $(@D) && ln -sf "$$(command -v haproxy)" $@

.PHONY: peers
peers: $(DEPLOY_PEERS)/kubernetes/bin/kube-apiserver $(DEPLOY_PEERS)/haproxy
