//go:build native

#include "native.h"

#include <hs/hs.h>
#include <re2/set.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <vector>

struct Set {
	virtual ~Set() {}
	virtual int last(const char *text, int length) = 0;
};

namespace {

std::vector<const char *> split(const char *expressions, int n) {
	std::vector<const char *> all;
	for (int i = 0; i < n; i++, expressions += strlen(expressions) + 1) {
		all.push_back(expressions);
	}
	return all;
}

struct Hyperscan : Set {
	hs_database_t *database = nullptr;
	hs_scratch_t *scratch = nullptr;

	~Hyperscan() {
		hs_free_scratch(scratch);
		hs_free_database(database);
	}

	static int keep_last(unsigned id, unsigned long long, unsigned long long, unsigned, void *context) {
		int *last = static_cast<int *>(context);
		*last = std::max(*last, int(id));
		return 0;
	}

	int last(const char *text, int length) override {
		int last = -1;
		hs_scan(database, text, length, 0, scratch, keep_last, &last);
		return last;
	}
};

struct RE2Set : Set {
	RE2::Set set;
	std::vector<int> matches; // reused, so that a query does not allocate it

	explicit RE2Set(const RE2::Options &options) : set(options, RE2::ANCHOR_START) {}

	int last(const char *text, int length) override {
		if (!set.Match(re2::StringPiece(text, length), &matches)) {
			return -1;
		}
		return *std::max_element(matches.begin(), matches.end());
	}
};

} // namespace

Set *new_hyperscan(const char *expressions, int n) {
	std::vector<unsigned> flags(n, HS_FLAG_DOTALL | HS_FLAG_SINGLEMATCH | HS_FLAG_ALLOWEMPTY), ids;
	for (int i = 0; i < n; i++) {
		ids.push_back(i);
	}
	auto s = std::make_unique<Hyperscan>();
	hs_compile_error_t *error;
	if (hs_compile_multi(split(expressions, n).data(), flags.data(), ids.data(), n, HS_MODE_BLOCK, nullptr, &s->database, &error)) {
		hs_free_compile_error(error);
		return nullptr;
	}
	return hs_alloc_scratch(s->database, &s->scratch) ? nullptr : s.release();
}

Set *new_re2(const char *expressions, int n) {
	RE2::Options options(RE2::Latin1);
	options.set_dot_nl(true);
	options.set_max_mem(256 << 20); // so that it never has to drop its states
	auto s = std::make_unique<RE2Set>(options);
	for (const char *expression : split(expressions, n)) {
		if (s->set.Add(expression, nullptr) < 0) {
			return nullptr;
		}
	}
	return s->set.Compile() ? s.release() : nullptr;
}

void free_set(Set *set) { delete set; }

int last_match(Set *set, const char *text, int length) { return set ? set->last(text ? text : "", length) : -1; }

void last_matches(Set **sets, const char *text, const Query *queries, int n, int *last) {
	for (int i = 0; i < n; i++) {
		const Query &q = queries[i];
		last[i] = last_match(sets[q.set], text + q.start, q.end - q.start);
	}
}
