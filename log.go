package rulespool

import "log/slog"

// LogValue logs the decision as one short line, as [Decision.String] gives it.
func (d Decision) LogValue() slog.Value { return slog.StringValue(d.String()) }
