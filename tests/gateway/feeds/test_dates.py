from datetime import UTC, datetime

import pytest

from gateway.feeds import dates


@pytest.mark.parametrize(
    "text",
    [
        "Tue, 03 Mar 2020 14:05:00 GMT",
        "Tue, 3 Mar 2020 09:05:00 EST",
        "Fri, 03 Mar 2020 19:35:00+0530",
        "Tue, 03 Mar 2020 10:35:00 -0330",
        "tuesday, 03 MARCH 20 14:05 ut",
        "Tue, 03 Mar 2020 16:05:00 GMT+2",
        "Tue Mar 03 2020 15:05:00 GMT+0100 (Central European Time)",
        "Tue, Mar 3 2020 02:05:00 PM",
        "March 3rd, 2020 at 2:05 pm",
        "mar, 03 mar 2020 15:05:00 +0100",
        "Di, 03 Mär 2020 15:05:00 MEZ",
        "mardi 3 mars 2020 15:05 CET",
        "3 de marzo de 2020 14:05",
        "Вт, 03 марта 2020 17:05:00 +0300",
        "2020-03-03T14:05:00.000Z",
        "2020-03-03t15:05:00+01",
        "2020-03-03 14:05:00 UTC",
        "2020/3/3 14:05:00",
        "03.03.2020 14:05",
        "2020年3月3日 14:05",
        "2020年3月3日 下午2:05",
        "2020年3月3日 14时05分",
        "3 mars 2020 à 14h05",
        "Tue, 03 Mar 2020 14:05:00 0000",
        "Tue, 03 Mar 2020 22:05:00 +800",
        "2020-03-03 15:05 Europe/Berlin",
        " 1583244300\n",
    ],
)
def test_spellings(text):
    assert dates.parse(text) == datetime(2020, 3, 3, 14, 5, tzinfo=UTC)


@pytest.mark.parametrize(
    ("text", "month", "day"),
    [
        ("01.02.2020", 2, 1),
        ("周四, 02 1月 2020", 1, 2),
        ("Jan, 02 2020", 1, 2),
        ("2020-01-02T24:00:00Z", 1, 3),
        ("mar, 14 gen 2020", 1, 14),
        ("14 juillet 2020", 7, 14),
    ],
)
def test_day_and_month(text, month, day):
    assert dates.parse(text) == datetime(2020, month, day, tzinfo=UTC)


@pytest.mark.parametrize(
    "text", ["", "soon", "14:05", "0001-01-01T00:00:00Z", "Thu, 01 Jan 1970 00:00:00 GMT", "2020-13-45", "9" * 99]
)
def test_no_date(text):
    assert dates.parse(text) is None
