# Python's tools, the frameworks against which the adapters are proved, and the oldest Python that the client supports.
PYTHON_CACHE := $(CURDIR)/.cache/python
PYTHON_TOOLS := $(PYTHON_CACHE)/tools/bin
PYTHON_VENV := $(PYTHON_CACHE)/venv
OLDEST_VENV := $(PYTHON_CACHE)/oldest-venv
PYTHON_LOCK := clients/python/requirements-dev.txt
UV = UV_CACHE_DIR=$(PYTHON_CACHE)/uv UV_PYTHON_DOWNLOADS=never $(PYTHON_TOOLS)/uv --quiet

$(PYTHON_TOOLS)/uv:
	scripts/conda $(PYTHON_CACHE)/tools uv=0.12.21 python=3.13 actionlint=1.7.12

$(PYTHON_CACHE)/oldest/bin/python:
	scripts/conda $(PYTHON_CACHE)/oldest python=3.10

$(PYTHON_VENV)/installed: $(PYTHON_LOCK) | $(PYTHON_TOOLS)/uv
	$(UV) venv --clear --python $(PYTHON_TOOLS)/python $(@D)
	$(UV) pip sync --python $(@D) $<
	touch $@

# The oldest releases of the client's dependencies that pyproject.toml allows, and no framework. Unlike `sync`, `install`
# also caches the metadata with which the test of the wheels resolves them offline.
$(OLDEST_VENV)/installed: clients/python/requirements-oldest.txt | $(PYTHON_TOOLS)/uv $(PYTHON_CACHE)/oldest/bin/python
	$(UV) venv --clear --python $(PYTHON_CACHE)/oldest/bin/python $(@D)
	$(UV) pip install --python $(@D) -r $<
	touch $@

TEST_ENV += CODEMODE_PYTHON=$(PYTHON_VENV)/bin/python CODEMODE_OLDEST_PYTHON=$(OLDEST_VENV)/bin/python \
	CODEMODE_UV=$(PYTHON_TOOLS)/uv UV_CACHE_DIR=$(PYTHON_CACHE)/uv

.PHONY: peers lint lint-python lint-workflows python-lock

# Tests and their fixtures need no types.
lint-python: $(PYTHON_VENV)/installed
	$(PYTHON_VENV)/bin/ruff check
	$(PYTHON_VENV)/bin/ruff format --check --exclude testdata
	$(PYTHON_VENV)/bin/mypy --strict $$(git ls-files --cached --others --exclude-standard '*.py' ':!*/tests/*' ':!*/nightly/*' ':!*/testdata/*')

lint-workflows: $(PYTHON_TOOLS)/uv
	$(PYTHON_TOOLS)/actionlint

python-lock: $(PYTHON_TOOLS)/uv
	$(UV) pip compile --no-header --no-annotate --upgrade --python $(PYTHON_TOOLS)/python $(PYTHON_LOCK:.txt=.in) -o $(PYTHON_LOCK)

peers: $(PYTHON_VENV)/installed $(OLDEST_VENV)/installed
lint: lint-python lint-workflows
