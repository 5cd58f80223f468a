from tests.dialect.differential import grid

MOMENTS = """
    DATE '2021-01-03';; TIMESTAMP '2020-02-29 13:04:05.678901';; TIMESTAMP '1969-12-31 23:59:59'
    TIMESTAMP '2020-12-31 23:30:00.500 -03:30';; TIMESTAMP '2020-10-25 12:30 UTC' AT TIME ZONE 'Europe/Paris'
    CAST(NULL AS timestamp(6))
"""
TIMES = "TIME '23:04:05.678901';; TIME '00:00';; CAST(NULL AS time)"
UNITS = "'millisecond';; 'second';; 'minute';; 'HOUR';; 'day';; 'week';; 'month';; 'quarter';; 'year'"
DAYS = "INTERVAL '2' DAY;; INTERVAL '-1 02:03:04.005' DAY TO SECOND;; CAST(NULL AS interval day to second)"
MONTHS = "INTERVAL '1' MONTH;; INTERVAL -'1-2' YEAR TO MONTH;; CAST(NULL AS interval year to month)"
MONTH_ENDS = (
    "DATE '2020-01-31';; DATE '2020-02-29';; DATE '2021-02-28';; DATE '2020-03-30';; "
    "DATE '2020-04-30';; DATE '2019-02-28'"
)
DAY_FIELDS = (
    "year quarter month week week_of_year day day_of_month day_of_week dow day_of_year doy year_of_week yow"
)
ZONE_FIELDS = "timezone_hour timezone_minute"
CLOCK_FIELDS = ["hour(#0)", "minute(#0)", "second(#0)", "millisecond(#0)"]

CASES = [
    *grid(
        [
            f"{name}(#0)"
            for name in f"{DAY_FIELDS} last_day_of_month to_iso8601 to_unixtime {ZONE_FIELDS}".split()
        ],
        MOMENTS,
    ),
    *grid(CLOCK_FIELDS, f"{MOMENTS};; {TIMES};; {DAYS}"),
    *grid(
        "day(#0);; day_of_month(#0);; to_milliseconds(#0);; -(#0);; #0 * 3;; 3 * #0;; #0 + #0;; "
        "#0 - INTERVAL '1' HOUR;; #0 < INTERVAL '49' HOUR",
        DAYS,
    ),
    *grid("year(#0);; month(#0);; -(#0);; #0 * 3;; 3 * #0;; #0 + #0;; #0 - INTERVAL '1' YEAR", MONTHS),
    *grid(
        [
            f"extract({name} FROM #0)"
            for name in ("YEAR", "dow", "DAY_OF_YEAR", "yow", "WEEK", "SECOND", "EPOCH")
        ],
        "TIMESTAMP '2021-01-03 01:02:03.9'",
    ),
    *grid(
        "date_trunc(#0, #1);; date_add(#0, 1501, #1);; date_add(#0, -1, #1)",
        UNITS,
        f"{MOMENTS};; TIME '23:04:05.678901'",
    ),
    *grid(
        "date_trunc('days', #0);; date_add('day', NULL, #0);; date_add('day', 1.5, #0)", "DATE '2020-01-01'"
    ),
    *grid("date_trunc('hour', #0);; date_add('hour', 1, #0)", TIMES),
    *grid(
        "date_diff(#0, #1, #2)",
        UNITS,
        MOMENTS,
        "DATE '2020-01-31';; TIMESTAMP '2021-02-28 13:04:05.6785';; TIMESTAMP '2020-10-24 02:00 +01:00'",
    ),
    *grid("date_diff('month', #0, #1);; date_diff('year', #0, #1)", MONTH_ENDS, MONTH_ENDS),
    *grid(
        "date_diff('month', #0, #1);; date_diff('year', #0, #1)",
        "TIMESTAMP '2020-01-31 12:00';; TIMESTAMP '2020-02-29 12:00'",
        "TIMESTAMP '2021-02-28 11:00';; TIMESTAMP '2021-02-28 13:00'",
    ),
    *grid("date_diff('minute', #0, #1);; date_diff('millisecond', #0, #1);; #0 - #1", TIMES, TIMES),
    *grid("#0 + #1;; #0 - #1;; #1 + #0", MOMENTS, f"{DAYS};; {MONTHS}"),
    *grid("#0 + #1;; #0 - #1", TIMES, DAYS),
    *grid(
        "#0 - #1",
        MOMENTS,
        "DATE '2020-01-31';; TIMESTAMP '2021-02-28 13:04:05.6784';; TIMESTAMP '2020-10-24 02:00 +01:00'",
    ),
    *grid(
        "DATE '2020-01-01' + 1;; INTERVAL 1 DAY;; INTERVAL '1 day';; INTERVAL '1' DAYS;; "
        "INTERVAL '1.5' SECOND;; INTERVAL '3:04' HOUR TO MINUTE;; DATE '2021-02-29'"
    ),
    *grid(
        "CAST(#0 AT TIME ZONE #1 AS varchar);; to_iso8601(with_timezone(#0, #1));; "
        "CAST(at_timezone(with_timezone(#0, 'Asia/Tokyo'), #1) AS varchar)"
        ";; to_iso8601(date_add('day', 1, with_timezone(#0, #1)));; "
        "to_iso8601(date_trunc('day', with_timezone(#0, #1)))"
        ";; to_iso8601(date_trunc('hour', with_timezone(#0, #1)));; "
        "to_iso8601(with_timezone(#0, #1) - INTERVAL '1' HOUR)",
        "TIMESTAMP '2020-10-25 02:30';; TIMESTAMP '2020-03-29 02:30';; "
        "TIMESTAMP '2020-03-28 02:30';; TIMESTAMP '2020-10-24 02:30';; CAST(NULL AS timestamp)",
        "'Europe/Paris';; '-08:00';; 'UTC'",
    ),
    *grid(
        "to_iso8601(with_timezone(#0, 'America/New_York'));; "
        "to_iso8601(date_add('day', -1, with_timezone(#0, 'America/New_York')))",
        "TIMESTAMP '2020-11-01 01:30';; TIMESTAMP '2020-11-02 01:30';; "
        "TIMESTAMP '2020-03-08 02:30';; TIMESTAMP '2020-03-09 02:30'",
    ),
    *grid(
        "to_iso8601(#0)",
        "TIMESTAMP '2020-10-25 02:30 Europe/Paris';; "
        "TIMESTAMP '2020-11-01 01:30 America/New_York';; "
        "TIMESTAMP '2020-03-29 02:30 Europe/Paris'",
    ),
    *grid(
        "date_format(#0, '%s.%f');; format_datetime(#0, 'ss.SSS')", "TIMESTAMP '2020-01-01 00:00:59.9996 UTC'"
    ),
    *grid(
        "hour(TIMESTAMP '2020-01-01 00:00 UTC' AT TIME ZONE #0)",
        "'+5';; 'UTC+05:30';; 'America/St_Johns';; 'Nowhere';; '+15:00';; 'EST'",
    ),
    *grid(
        "from_unixtime(#0);; CAST(from_unixtime(#0, 'Asia/Kolkata') AS varchar)",
        "0;; 1600000000.1235e0;; -1.0005e0;; NULL",
    ),
    *grid(
        """
        current_date = date(now());; current_timestamp = now();; localtimestamp = CAST(now() AS timestamp)
        current_timezone()
        typeof(current_timestamp(6));; typeof(localtimestamp(0));; year(current_date) > 2020
        """
    ),
    *grid(
        "date_format(#0, #1)",
        MOMENTS + ";; TIMESTAMP '0099-01-01 00:00:59.9996'",
        "'%Y %y %m %c %b %M %d %e %j';; '%H %k %h %I %l %p %i %s %S %f';; '%a %W %v %x %T %r 100%% é';; '%U'",
    ),
    *grid(
        "format_datetime(#0, #1)",
        MOMENTS + ";; TIMESTAMP '0099-01-01 00:00:59.9996'",
        "'yyyy YYYY yy MM M MMM MMMM dd d DDD';; 'HH H hh h a mm m ss s SSS';; "
        "'E EEE EEEE e ww xxxx ''T''%';; 'Z'",
    ),
    *grid(
        "date_parse(#0, '%Y-%m-%d %H:%i:%s');; parse_datetime(#0, 'yyyy-MM-dd HH:mm:ss')",
        "'2020-02-29 23:59:59';; '2021-02-29 00:00:00';; '20-2-9 1:2:3';; "
        "'2020-02-29 24:00:00';; '2020-02-29 00:00:60';; '2020-02-29';; ' 2020-02-29 00:00:00';; "
        "'2020-02-29  00:00:00';; NULL",
    ),
    *grid(
        "date_parse(#0, '%Y%m%d');; parse_datetime(#0, 'yyyyMMdd')",
        "'20200229';; '2020111';; '202011';; '20201301';; '202001011'",
    ),
    *grid(
        "date_parse(#0, '%e %b %y');; date_parse(#0, '%d %M %Y')",
        "'1 Feb 69';; '01 february 70';; '1 FEB 20';; '1 fEb 20';; '1 Feb 2020';; '1 Feb 5'",
    ),
    *grid(
        "date_parse(#0, '%h:%i %p');; parse_datetime(#0, 'h:mm a')",
        "'12:05 AM';; '12:05 pm';; '1:05 PM';; '13:05 PM';; '0:05 AM';; '1:05 Pm'",
    ),
    *grid(
        "date_parse(#0, '%YT%s.%f');; parse_datetime(#0, 'yyyy''T''ss.SSS')",
        "'2020T01.5';; '2020t01.123';; '2020T01.123999';; '2020T01.'",
    ),
    *grid(
        "from_iso8601_date(#0);; from_iso8601_timestamp(#0);; CAST(from_iso8601_timestamp(#0) AS timestamp)",
        "'2020-02-29';; '2021-02-29';; '2020-W10';; '2020-02-29T23:04';; "
        "'2020-02-29T23:04:05.6789Z';; '2020-02-29T23:04:05-0330';; '2020-02-29 23:04:05';; '';; "
        "NULL",
    ),
]
