"""Made-up statements in the layouts of Interactive Brokers."""

from xml.sax.saxutils import quoteattr

from tests.adapters.importers.files import write


def row(quantity, price, time="20260105;100000", tag="Trade", **changes):
    stated = {"currency": "USD", "assetCategory": "STK", "symbol": "ACME", "ibCommission": -1}
    stated |= {"quantity": quantity, "tradePrice": price, "dateTime": time} | changes
    attributes = (f"{name}={quoteattr(str(value))}" for name, value in stated.items() if value is not None)
    return f"<{tag} {' '.join(attributes)}/>"


def flex_xml(*statements, name="flex.xml", prologue="", encoding="utf-8", accounts=("U1000001", "U1000002")):
    bodies = (
        f'<FlexStatement accountId="{account}"><Trades>\n{chr(10).join(rows)}\n</Trades></FlexStatement>'
        for account, rows in zip(accounts, statements, strict=False)
    )
    document = f"<FlexQueryResponse><FlexStatements>{''.join(bodies)}</FlexStatements></FlexQueryResponse>"
    return write(prologue + document, name, encoding)


ACTIVITY = """\
Statement,Header,Field Name,Field Value
Statement,Data,Title,Activity Statement
Account Information,Header,Field Name,Field Value
Account Information,Data,Account,U1000001
Open Positions,Header,DataDiscriminator,Asset Category,Currency,Symbol,Quantity,Mult,Cost Price
Open Positions,Data,Summary,Stocks,USD,HELD,5,1,10
Trades,Header,DataDiscriminator,Asset Category,Currency,Symbol,Date/Time,Quantity,T. Price,C. Price,\
Proceeds,Comm/Fee,Basis,Realized P/L,MTM P/L,Code
Trades,Data,Order,Stocks,USD,ACME,"2026-01-05, 10:00:00","1,000",10,10,-10000,-5,10005,0,0,O
Trades,Data,Order,Stocks,USD,ACME,"2026-01-06, 10:00:00","-1,000",10.5,10,10500,-5,-10005,490,0,C;P
Trades,SubTotal,,Stocks,USD,ACME,,0,,,500,-10,0,490,0,
Trades,Total,,Stocks,USD,,,,,,500,-10,0,490,0,
Trades,Data,Order,Equity and Index Options,USD,ACME 16JAN26 12.5 C,"2026-01-07, 10:00:00",\
2,0.4,0,-80,-1,81,0,0,O
Trades,Header,DataDiscriminator,Asset Category,Currency,Symbol,Date/Time,Quantity,T. Price,,Proceeds,\
Comm in USD,,,MTM in USD,Code
Trades,Data,Order,Forex,USD,EUR.USD,"2026-01-05, 09:00:00",100,1.1,,-110,-2,,,0,
Trades,SubTotal,,Forex,USD,EUR.USD,,100,,,-110,-2,,,0,
Dividends,Header,Currency,Date,Description,Amount
Dividends,Data,USD,2026-01-06,HELD(US0000000002) Cash Dividend USD 1 per Share (Ordinary Dividend),5
Dividends,Data,Total,,,5
"""
