# The programs against which proof/deploy tries the manifests and a rolling restart.
DEPLOY_PEERS := $(CURDIR)/.cache/deploy

$(DEPLOY_PEERS)/kubernetes/bin/kube-apiserver:
	scripts/conda $(DEPLOY_PEERS)/kubernetes kubernetes-server=1.34.3 etcd=3.4.16

# conda-forge has no HAProxy, so this is the system's: 2.6 on Debian 12.
$(DEPLOY_PEERS)/haproxy:
	$(call link_system_program,haproxy,haproxy)

.PHONY: peers
peers: $(DEPLOY_PEERS)/kubernetes/bin/kube-apiserver $(DEPLOY_PEERS)/haproxy
