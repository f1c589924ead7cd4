/* Numbers as spreadsheets show them, in any country. */
#pragma once

#include "metasched/value/sheet.h"

/* What the cells of one column have shown of its format. Begin with zeros. */
struct notation {
    char decimal_mark;
    gunichar currency;
};

/* Notes the decimal mark, if the cell leaves no doubt of it. */
void notation_learn(struct notation *notation, const struct sheet *sheet, struct cell cell);

/* 1200, 1 200,50, $1,200.50, 12%, 1.2E+06. It is never negative. Refuses 1,200 or 1.200 unless the
 * notation or the sheet's separator tells which number that is. */
bool figure_read(const struct sheet *sheet, struct cell cell, struct notation *notation,
                 double *number, GError **error);

/* A comparison from 1/9 to 9: 3, 1/3, =1/3, 0,33. A rounded reciprocal is read as the exact one. */
bool ratio_read(const struct sheet *sheet, struct cell cell, double *ratio, GError **error);
