# The browser that the report's tests drive: the one that CHROME names, or else one on PATH.
.PHONY: test-browser

test-browser: ## Install Chromium for the report's tests, unless there is a browser
	@if [[ -n $${CHROME:-} ]]; then \
		command -v "$$CHROME" >/dev/null || { echo "CHROME is $$CHROME, which is not a program" >&2; exit 1; }; \
	elif command -v chromium chromium-browser google-chrome >/dev/null; then \
		:; \
	elif ((EUID == 0)) && command -v apt-get >/dev/null; then \
		apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends chromium; \
	else \
		echo "The report's tests need Chromium or Chrome. Install one (on Debian: sudo apt-get install chromium)," \
			"or set CHROME to its path." >&2; \
		exit 1; \
	fi
