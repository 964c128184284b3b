"""What people call a journal's columns.

A heading that starts with `?` means different things in different journals, so the cells must bear it out.
"""

import re
from collections import defaultdict
from typing import NamedTuple

from tradelore.adapters.importers.journal.words import word_key
from tradelore.adapters.importers.reading.currencies import is_currency

_OPENED = """opened at, opened, opened on, open date, open time, open datetime, opening time, opening date,
    date opened, time opened, entry date, entry time, entry datetime, entry date time, entry timestamp,
    entered at, date in, time in, date of entry, ?entry, ?open, fecha de apertura, fecha apertura,
    fecha de entrada, fecha entrada, hora de apertura, hora de entrada, hora entrada, ?apertura, ?entrada,
    data de abertura, data de entrada, data entrada, ?abertura, eröffnungszeit, eröffnet, einstiegsdatum,
    einstiegszeit, ?eröffnung, ?einstieg, date d'ouverture, date d'entrée, heure d'ouverture, heure d'entrée,
    ?ouverture, ?entrée, data apertura, data di apertura, время открытия, дата открытия, дата входа,
    время входа, ?вход, açiliş zamani, giriş tarihi, czas otwarcia, data otwarcia, 开仓时间, 開倉時間,
    入场时间, エントリー日時, 진입 시간"""
_CLOSED = """closed at, ?closed, closed on, close date, close time, close datetime, closing time,
    closing date, closed date, closed time, date closed, time closed, exit date, exit time, exit datetime,
    exit date time, exit timestamp, exited at, date out, time out, date of exit, ?exit, ?close,
    fecha de cierre, fecha cierre, fecha de salida, fecha salida, hora de cierre, hora de salida, hora salida,
    ?cierre, ?salida, data de fechamento, data de saída, data saída, ?fechamento, ?saída, schließzeit,
    ?geschlossen, ausstiegsdatum, ausstiegszeit, ?schließung, ?ausstieg, date de clôture, date de fermeture,
    date de sortie, heure de clôture, heure de sortie, ?clôture, ?sortie, data chiusura, data di chiusura,
    ?chiusura, время закрытия, дата закрытия, дата выхода, время выхода, ?выход, kapaniş zamani,
    çikiş tarihi, czas zamknięcia, data zamknięcia, 平仓时间, 平倉時間, 出场时间, 決済日時, 청산 시간"""
_DATE = """date, time, datetime, date time, date and time, timestamp, trade date, trade time, fecha, hora,
    fecha y hora, data, horário, ora, datum, zeit, uhrzeit, heure, дата, время, tarih, saat, czas, 日期, 时间,
    時間, 日付, 日時, 날짜"""
_HEADINGS = {
    "id": """id, ticket, ticket number, ticket no, trade id, position id, order id, order number, order no,
        trade number, trade no, ?trade, ?order, ?position, ?orden, ?posición, ?ordem, тикет, ?ордер, ?позиция,
        订单号""",
    "account": "?account, account name, ?cuenta, ?conta, ?konto, ?compte, ?счёт",
    "symbol": """symbol, ticker, pair, currency pair, trading pair, instrument, ?asset, ?stock, ?coin, ?item,
        ?market, ?contract, ?product, ?security, ?scrip, símbolo, par, activo, ativo, instrumento, symbole,
        paire, actif, strumento, coppia, paar, währungspaar, basiswert, символ, инструмент, тикер, пара,
        sembol, parite, 品种, 交易品种, 交易对, 品種, 銘柄, 通貨ペア, 종목""",
    "side": """side, ?direction, ?type, ?action, ?position, long/short, buy/sell, ?l/s, ?b/s, ?dir, ?trade,
        ?trade type, ?trade direction, ?position type, ?order type, ?order, ?tipo, ?dirección, ?lado,
        ?operación, ?posición, ?compra/venta, ?direção, ?operação, ?compra/venda, ?c/v, ?richtung, ?typ, ?art,
        ?sens, ?direzione, ?тип, ?направление, ?сторона, ?позиция, ?yön, ?tür, ?kierunek, ?方向, ?类型, ?売買,
        ?방향""",
    "signal": """signal, setup, strategy, setup type, setup name, strategy name, playbook, ?pattern, ?system,
        ?entry model, estrategia, señal, strategie, strategia, стратегия, сетап, сигнал, strateji, 策略, 手法,
        전략""",
    "opened_at": _OPENED,
    "closed_at": _CLOSED,
    "date": _DATE,
    "entry_price": """entry price, open price, opening price, avg entry, avg entry price, average entry,
        average entry price, price in, ?entry, ?open, precio de entrada, precio entrada, precio de apertura,
        preço de entrada, preço entrada, ?entrada, ?apertura, einstiegskurs, einstiegspreis, eröffnungskurs,
        ?einstieg, prix d'entrée, prix d'ouverture, ?entrée, prezzo di entrata, prezzo di apertura,
        цена входа, цена открытия, ?вход, giriş fiyati, cena otwarcia, 开仓价, 开仓价格, 入场价,
        エントリー価格, 진입가""",
    "exit_price": """exit price, close price, closing price, closed price, avg exit, avg exit price,
        average exit, average exit price, price out, ?exit, ?close, precio de salida, precio salida,
        precio de cierre, preço de saída, preço saída, ?salida, ?saída, ?cierre, ausstiegskurs,
        ausstiegspreis, schlusskurs, ?ausstieg, prix de sortie, prix de clôture, ?sortie, prezzo di uscita,
        prezzo di chiusura, цена выхода, цена закрытия, ?выход, çikiş fiyati, cena zamknięcia, 平仓价,
        平仓价格, 出场价, 決済価格, 청산가""",
    "price": """price, avg price, average price, fill price, filled price, exec price, execution price,
        trade price, precio, preço, preis, kurs, prix, prezzo, цена, fiyat, cena, 价格, 价位, 価格, 가격""",
    "stop_price": """stop price, stop loss, stop loss price, initial stop, stop, s/l, sl price, стоп,
        стоп лосс, 止损, 損切り""",
    "quantity": """quantity, qty, size, position size, lots, lot, lot size, volume, shares, ?contracts, units,
        closed/total vol, cantidad, volumen, lotes, lote, contratos, quantidade, qtd, menge, anzahl, stück,
        quantité, taille, quantità, объём, количество, лот, miktar, wolumen, 数量, 手数, ロット, 수량""",
    "stake": "stake",
    "leverage": "leverage, apalancamiento, alavancagem, hebel, levier, плечо, 杠杆",
    "pnl": """net pnl, net p&l, net profit, net profit/loss, net result, net gain/loss, net, pnl net, p&l net,
        profit net, beneficio neto, ganancia neta, resultado neto, neto, lucro líquido, resultado líquido,
        nettogewinn, nettoergebnis, netto, résultat net, gain net, profitto netto, чистая прибыль, net kâr,
        zysk netto, 净盈亏, 净利润, 純損益, 순손익""",
    "gross_pnl": """gross pnl, gross p&l, gross profit, gross profit/loss, gross, pnl gross, p&l gross,
        beneficio bruto, resultado bruto, lucro bruto, bruttogewinn, brutto, résultat brut, profitto lordo,
        zysk brutto""",
    "result": """pnl, p&l, profit, profit/loss, profit and loss, profit or loss, gain/loss, realized pnl,
        realised pnl, realized p&l, realised p&l, realized profit, closed pnl, closed p&l, trade pnl,
        trade p&l, pnl amount, pl dollar, ?gain, ?result, ?outcome, beneficio, ganancia, ganancia/pérdida,
        ?resultado, lucro, lucro/prejuízo, gewinn, gewinn/verlust, g/v, guv, ?ergebnis, bénéfice, gain/perte,
        ?résultat, profitto, ?risultato, прибыль, прибыль/убыток, ?результат, kâr, kâr/zarar, zysk,
        zysk/strata, ?wynik, 盈亏, 盈利, 利润, 盈虧, 損益, 손익""",
    "loss": "?loss, ?pérdida, ?prejuízo, ?verlust, ?perte, ?убыток",
    "fees": """fees, fee, commission, commissions, comm, total fees, brokerage, charges, costs, taxes, tax,
        entry fee, exit fee, exchange fees, fees and commissions, commissions and fees, commission/fees,
        fees/commissions, comisión, comisiones, comissão, corretagem, taxas, custos, gebühr, gebühren,
        kommission, provision, frais, commissione, commissioni, комиссия, komisyon, prowizja, 手续费, 佣金,
        手数料, 수수료""",
    "swap": "swap, swaps, rollover, funding, financing, своп, 库存费, 隔夜利息, スワップ",
    "pnl_r": "pnl r, r multiple, result r, realized r, realised r, r result",
    "currency": "?currency, ?ccy, ?moneda, ?moeda, ?währung, ?devise, ?valuta, ?валюта",
    "status": """?status, ?state, ?trade status, ?open/closed, ?estado, ?statut, ?stato, ?статус, ?durum,
        ?状态""",
    "sign": """?outcome, ?result, ?win/loss, ?w/l, ?win, ?trade result, ?status, ?profit/loss, ?resultado,
        ?ergebnis, ?résultat, ?risultato, ?результат, ?sonuç, ?wynik, ?结果, ?勝敗""",
    "rationale": """rationale, reason, reasons, entry reason, reason for entry, thesis, why, motivo, razón,
        begründung, grund, raison, причина, причина входа, 理由""",
    "volatility": "?volatility",
    "trend": "?trend",
    "confidence": "?confidence",
    "provenance": "provenance",
}
MAPPABLE = (
    *(role for role in _HEADINGS if role not in ("date", "price", "result")),
    *("opened_time", "closed_time"),
)
"""What `--map` takes. The others are headings that do not say enough, and become one of these."""

_ZONE = re.compile(r"(?:UTC|GMT)(?: ?[+-]\d\d?(?::\d\d)?)?|[A-Z]{1,3}T", re.IGNORECASE)
_ASIDE = re.compile(
    r"(?P<name>.+?) ?(?:[(\[](?:in )?(?P<within>[^()\[\]]{1,20})[)\]]"
    r"|[ _](?:in )?(?P<after>\S+)|(?P<sign>[$€£¥₹]))"
)
_SIZE_UNITS = ("lot", "lots", "shares", "units", "contracts")
_LONGEST_HEADING = 60


class Meaning(NamedTuple):
    role: str
    is_doubtful: bool


class Heading(NamedTuple):
    meanings: tuple[Meaning, ...] = ()
    unit: str | None = None
    """The currency in `P&L (EUR)`."""
    zone: str | None = None
    """The zone in `Close time (UTC+2)`."""


def _meanings() -> dict[str, tuple[Meaning, ...]]:
    found: dict[str, tuple[Meaning, ...]] = defaultdict(tuple)
    for role, names in _HEADINGS.items():
        for name in map(str.strip, names.split(",")):
            found[word_key(name)] += (Meaning(role, name.startswith("?")),)
    return dict(found)


_MEANINGS = _meanings()


def read_heading(cell: str) -> Heading:
    """`P&L (pips)` and `P&L %` mean nothing to us: only a currency, a zone or a size's unit may follow."""
    if len(cell) > _LONGEST_HEADING:
        return Heading()
    if aside := _ASIDE.fullmatch(" ".join(cell.split())):
        meanings = _MEANINGS.get(word_key(aside["name"]), ())
        roles, said = {each.role for each in meanings}, aside["within"] or aside["after"] or aside["sign"]
        if roles & {"opened_at", "closed_at", "date"} and aside["within"] and _ZONE.fullmatch(said):
            return Heading(meanings, zone=said)
        if meanings and (unit := next(filter(is_currency, (said, said.upper())), None)):
            return Heading(tuple(each for each in meanings if each.role != "quantity"), unit=unit)
        if "quantity" in roles and said.lower() in _SIZE_UNITS:
            return Heading(meanings)
    return Heading(_MEANINGS.get(word_key(cell), ()))
