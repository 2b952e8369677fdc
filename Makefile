# CMake does the building; this file names the common jobs.
VENV ?= .venv
PREFIX ?= /usr/local
JOBS ?= $(shell nproc)
PYTHON := $(VENV)/bin/python
SETUP := VENV=$(VENV) scripts/setup.sh
SANITIZED := -DSCORP_SANITIZE=address,undefined -DCMAKE_BUILD_TYPE=Debug -DCMAKE_C_FLAGS_DEBUG="-O1 -g1"
# Counts that race can make a line that never ran look as if it had.
COUNTED := -DCMAKE_C_FLAGS="--coverage -fprofile-update=atomic" -DCMAKE_CXX_FLAGS=--coverage

# $(call configure,FOLDER,OPTIONS)
configure = cmake -S . -B $(1) -G Ninja --log-level=WARNING $(2) $(CMAKE_OPTIONS)

.PHONY: all install uninstall dist demo test test-server test-cluster test-packages test-threads coverage fuzz lint format bench bench-cluster clean

all:
	@$(SETUP) --check build
	$(call configure,build)
	cmake --build build -j $(JOBS)

install:
	@$(SETUP) build
	@$(MAKE) --no-print-directory all
	cmake --install build --prefix "$(PREFIX)" --strip
	@[ -n "$(DESTDIR)" ] || [ "$$(id -u)" != 0 ] || ldconfig

uninstall:
	xargs -d '\n' -I FILE rm -fv "$(DESTDIR)FILE" < build/install_manifest.txt

# The wheel is built from the source distribution, which shows that to be complete.
dist:
	@$(SETUP) build dist
	rm -rf dist
	$(PYTHON) -m build
	PATH="$(abspath $(VENV))/bin:$$PATH" auditwheel repair --wheel-dir dist dist/*-linux_*.whl
	rm dist/*-linux_*.whl

demo:
	@$(SETUP) build
	@$(MAKE) --no-print-directory all
	@cat examples/demo.sql
	build/scorp -f examples/demo.sql

test:
	@$(SETUP) build test
	@$(MAKE) --no-print-directory all
	$(PYTHON) -m pytest $(ARGS)
	$(call configure,build-asan,$(SANITIZED))
	cmake --build build-asan -j $(JOBS) --target test_programs
	SCORP_BUILD=build-asan $(PYTHON) -m pytest tests/test_programs.py

test-threads:
	@$(SETUP) build test
	$(call configure,build-tsan,-DSCORP_SANITIZE=thread)
	cmake --build build-tsan -j $(JOBS) --target test_programs
	SCORP_BUILD=build-tsan $(PYTHON) -m pytest tests/test_programs.py $(ARGS)

coverage:
	@$(SETUP) build test coverage
	$(call configure,build-coverage,$(COUNTED))
	cmake --build build-coverage -j $(JOBS)
	find build-coverage -name '*.gcda' -delete
	-SCORP_BUILD=build-coverage $(PYTHON) -m pytest $(ARGS)
	$(VENV)/bin/gcovr -j $(JOBS) --filter src/ --merge-mode-functions merge-use-line-min \
		--gcov-ignore-parse-errors all --txt build-coverage/lines.txt --print-summary build-coverage

test-server:
	@$(SETUP) build test server
	@$(MAKE) --no-print-directory all
	$(PYTHON) -m pytest tests/test_server*.py tests/test_storage.py $(ARGS)
	$(call configure,build-tsan,-DSCORP_SANITIZE=thread)
	cmake --build build-tsan -j $(JOBS) --target scorp
	SCORP_BUILD=build-tsan SCORP_SOAK_SECONDS=600 $(PYTHON) -m pytest -s tests/test_server_soak.py

# With ONLY=ray, Spark is neither installed nor run.
test-cluster:
	@$(SETUP) build test cluster $(if $(ONLY),,spark)
	@$(MAKE) --no-print-directory all
	scripts/isolated.sh $(PYTHON) -m pytest tests/cluster/test_ray.py $(if $(ONLY),,tests/cluster/test_spark.py) $(ARGS)

fuzz:
	@$(SETUP) build test fuzz
	@$(MAKE) --no-print-directory all
	CC=clang CXX=clang++ $(call configure,build-fuzz,$(SANITIZED) -DSCORP_LIBFUZZER=ON)
	cmake --build build-fuzz -j $(JOBS) --target fuzz
	$(PYTHON) tests/run_fuzzers.py $(ARGS)

test-packages: dist
	@$(SETUP) test
	SCORP_PACKAGES=1 $(PYTHON) -m pytest tests/test_packages.py

lint:
	@$(SETUP) build test lint
	$(call configure,build)
	$(PYTHON) -m ruff format --check
	$(PYTHON) -m ruff check
	$(PYTHON) -m mypy
	$(PYTHON) scripts/lint_c.py --jobs $(JOBS)

format:
	@$(SETUP) lint
	$(PYTHON) -m ruff format
	$(PYTHON) scripts/lint_c.py --format

bench:
	@$(SETUP) build bench
	@$(MAKE) --no-print-directory all
	$(PYTHON) -m bench $(ARGS)

bench-cluster:
	@$(SETUP) build bench cluster spark
	@$(MAKE) --no-print-directory all
	scripts/isolated.sh $(PYTHON) -m bench.cluster $(ARGS)

clean:
	rm -rf build build-* dist
