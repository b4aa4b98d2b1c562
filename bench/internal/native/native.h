#ifdef __cplusplus
extern "C" {
#endif

// A Set is regular expressions that one engine has compiled together.
typedef struct Set Set;

// A Query puts the bytes from start to end of a shared text to one of several sets.
typedef struct {
	int set, start, end;
} Query;

// Both take n expressions that each end in a zero byte, and return NULL if they cannot compile them.
Set *new_hyperscan(const char *expressions, int n);
Set *new_re2(const char *expressions, int n);
void free_set(Set *set);

// last_match returns the last expression that matches, or -1. A NULL set matches nothing.
int last_match(Set *set, const char *text, int length);

// last_matches writes what last_match returns for each query.
void last_matches(Set **sets, const char *text, const Query *queries, int n, int *last);

#ifdef __cplusplus
}
#endif
