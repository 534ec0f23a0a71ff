// The totals of work-items' rows in local memory. They are scanned in strips, each by one work-item.

#define GA_STRIP 16
#define GA_ROW_TOTAL(totals, row) (totals)[(row) + (row) / GA_STRIP]

GA_FUNCTION void ga_scan_strip(GA_LOCAL GaItem* totals, int strip, int rows) {
  const int first = strip * GA_STRIP;
  if (first >= rows) return;
  GaItem total = GA_ROW_TOTAL(totals, first);
  for (int row = first + 1; row < first + GA_STRIP && row < rows; ++row) {
    total = ga_combine(total, GA_ROW_TOTAL(totals, row));
    GA_ROW_TOTAL(totals, row) = total;
  }
}

// Rows 0 to `last` combined, once the strips are scanned.
GA_FUNCTION GaItem ga_rows_through(GA_LOCAL const GaItem* totals, int last) {
  GaItem total = GA_ROW_TOTAL(totals, last);
  for (int end = last / GA_STRIP * GA_STRIP - 1; end > 0; end -= GA_STRIP) {
    total = ga_combine(GA_ROW_TOTAL(totals, end), total);
  }
  return total;
}
