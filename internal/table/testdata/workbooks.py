"""Writes workbooks into the current folder, as scripts make them."""

from datetime import date, timedelta

import openpyxl
import xlsxwriter


def with_xlsxwriter(name: str, yields: list[object], number_format: str = "General") -> None:
    with xlsxwriter.Workbook(name) as book:
        book.add_worksheet("Notes").write(0, 0, "Screen 3")
        sheet = book.add_worksheet("Results")
        sheet.merge_range(0, 0, 0, 1, "Doses and yields")
        sheet.write_row(2, 0, ["Dose", "Yield (%)"])
        sheet.write_column(3, 0, [1, 2.5, 4])
        sheet.write_column(3, 1, yields, book.add_format({"num_format": number_format}))
        sheet.set_row(4, options={"hidden": True})


with_xlsxwriter("numbers.xlsx", [0, 41.23456789, "<5"], "0.0")
with_xlsxwriter("percentages.xlsx", [0, 0.4123456789, "<5%"], "0%")
with_xlsxwriter("formulas.xlsx", ["=A4-1", "=A5*10", "=A6*10"])
with_xlsxwriter("dates.xlsx", [None, date(2026, 5, 1)], "d.m")
with_xlsxwriter("durations.xlsx", [None, timedelta(minutes=20)], "[m]")

with_xlsxwriter("bounds.xlsx", [None, 0.5], '"<"0')

with xlsxwriter.Workbook("marked.xlsx") as marked:
    page = marked.add_worksheet()
    page.write_row(0, 0, ["Dose", "Yield (%)"])
    page.write_row(1, 0, [1, 50], marked.add_format({"font_strikeout": True}))
    page.write_row(2, 0, [2, 60])

with xlsxwriter.Workbook("footnote.xlsx") as footnoted:
    page = footnoted.add_worksheet()
    page.write_row(0, 0, ["Dose", "Yield (%)"])
    page.write(1, 0, 1)
    page.write_rich_string(1, 1, "8", footnoted.add_format({"font_script": 1}), "1")

other = openpyxl.Workbook()
for row in [["Dose", "Yield (%)"], [1, "=A2-1"], [2.5, "=A3*10"], [4, '=IF(A4>3,"",1)']]:
    other.active.append(row)
other.save("openpyxl.xlsx")
