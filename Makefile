# Each goal first installs what it needs and the machine lacks. The build itself is in CMakePresets.json.
VENV := build/venv/bin
SOURCES = $(shell find include src python tests examples bench cmake -name '*.cpp' -o -name '*.h' -o -name '*.c')

.PHONY: ingot quick test sanitize fuzz configure-sanitize lint format demo picture bench wheel configure python module clean
.NOTPARALLEL:

ingot: configure
	cmake --build --preset default --target ingot_commands

# For after a small edit: all but the slow unit tests, the kernels on this machine alone, and the pinned names and layers.
quick: module
	cmake --build --preset default
	ctest --preset default --parallel 2 --label-exclude slow
	INGOT_TEST_TARGET=host build/tests/kernels_tests --gtest_brief=1 --gtest_filter='*/host'
	$(VENV)/pytest -q -n 2 $(addprefix tests/python/test_,layers.py public_surface.py cli.py)

test: module
	@scripts/install-packages emulation cross windows browser debugging tutorial
	cmake --build --preset default
	ctest --preset default --parallel 2
	$(VENV)/pytest -q -n 2 --dist loadgroup tests/python

sanitize: configure-sanitize
	@scripts/install-packages emulation cross
	cmake --build --preset sanitize --target tests/all
	ctest --preset sanitize --parallel 2

# As in: make fuzz ARGS="--only onnx ir --seconds 60"
fuzz: configure-sanitize python
	cmake --build --preset sanitize --target fuzzers
	$(VENV)/python -B tests/fuzz/seeds.py build-sanitize/fuzz/seeds
	$(VENV)/python -B tests/fuzz/run.py $(ARGS)

lint: ingot module
	@scripts/install-packages lint
	@echo clang-format; clang-format-22 --dry-run --Werror $(SOURCES)
	$(VENV)/ruff check
	$(VENV)/ruff format --check
	$(VENV)/mypy
	$(VENV)/python scripts/tidy.py
	@scripts/install-packages windows
	$(VENV)/python scripts/check_windows.py

format: python
	@scripts/install-packages lint
	@clang-format-22 -i $(SOURCES)
	$(VENV)/ruff check --select I --fix --quiet
	$(VENV)/ruff format

demo: ingot
	@scripts/install-packages emulation
	@$(MAKE) --no-print-directory -C examples/digits INGOT=$(CURDIR)/build/ingot OUT=$(CURDIR)/build/demo

# The README's.
picture: ingot python
	@scripts/install-packages browser
	$(VENV)/python scripts/draw_report.py

# As in: make bench ARGS="resnet50 my.onnx --threads 1,4"
bench: ingot
	@scripts/install-python-packages build/bench-venv bench/requirements.txt --no-deps
	build/bench-venv/bin/python bench/compare.py $(ARGS)

# The commands find these in the wheel, but only once pip has installed it.
wheel: OWN_LIBRARIES := --exclude 'libingot.so*' --exclude 'libfmt.so*'
wheel: python
	@scripts/install-packages build
	rm -rf build/wheel
	$(VENV)/pip wheel . --no-deps --wheel-dir build/wheel
	PATH=$(abspath $(VENV)):$$PATH auditwheel repair $(OWN_LIBRARIES) --wheel-dir dist build/wheel/*.whl

configure:
	@scripts/install-packages build
	@test -f build/build.ninja || cmake --preset default

configure-sanitize:
	@scripts/install-packages build sanitize
	@test -f build-sanitize/build.ninja || cmake --preset sanitize

python:
	@scripts/install-python-packages

# The Python module, which `PYTHONPATH=build/python build/venv/bin/python` can then import.
module: configure python
	@grep -q INGOT_BUILD_PYTHON:BOOL=ON build/CMakeCache.txt || \
	  cmake --preset default -DINGOT_BUILD_PYTHON=ON -DPython_EXECUTABLE=$(CURDIR)/$(VENV)/python
	cmake --build --preset default --target ingot_native

clean:
	rm -rf build build-sanitize
