"""Recognises the topic of an issue's heading, in the languages that issues are most often written in."""

import re
import unicodedata
from functools import cache
from typing import Literal

Topic = Literal["criteria", "non_goals", "dependencies", "other"]

_LONGEST_HEADING = 300

_ENGLISH: dict[Topic, str] = {
    "criteria": r"(acceptance|success|completion) criteri(a|as|on)\b.*|definition of done\b.*"
    r"|acceptance( tests)?|criteria|done when|acs?|dod",
    "non_goals": r"(non ?goals?|out of scope|not in scope)\b.*",
    "dependencies": r"depends (up)?on|blocked by|dependencies",
    "other": r"((additional|implementation|technical) )?(notes?|context|details)"
    r"|references?|links|related|background|screenshots?",
}
# Names with commas between them. Case and accents do not matter. A heading may go on after the name of the
# criteria or the non-goals, as in "Akzeptanzkriterien (Entwurf)".
_TRANSLATED: dict[Topic, str] = {
    "criteria": """
        验收标准, 验收条件, 验收准则, 验收要求, 接受标准, 完成标准, 完成条件, 完成的定义, 完成定义, 成功标准,
        驗收標準, 驗收條件, 驗收準則, 完成標準, 完成條件, 完成的定義,
        受け入れ条件, 受け入れ基準, 受入条件, 受入基準, 受入れ条件, 受入れ基準, 完了条件, 完了基準,
        完了の定義, 達成条件,
        인수 조건, 인수 기준, 수용 기준, 수락 기준, 승인 기준, 완료 조건, 완료 기준,
        인수조건, 인수기준, 수용기준, 완료조건, 완료기준,
        Akzeptanzkriterien, Akzeptanzkriterium, Abnahmekriterien, Erfolgskriterien, Erledigt wenn,
        critères d'acceptation, critère d'acceptation, critères d'acceptance, critères de validation,
        critères de réussite, critères de succès, définition de terminé, définition de fini,
        criterios de aceptación, criterio de aceptación, criterios de éxito, definición de hecho,
        definición de terminado,
        critérios de aceitação, critério de aceitação, critérios de aceite, critério de aceite,
        critérios de sucesso, definição de pronto,
        criteri di accettazione, criteri di successo, acceptatiecriteria, acceptatie criteria,
        acceptanskriterier, acceptkriterier, akseptansekriterier, hyväksymiskriteerit,
        kryteria akceptacji, kryteria akceptacyjne, akceptační kritéria, kritéria přijetí,
        criterii de acceptare, elfogadási kritériumok, κριτήρια αποδοχής,
        критерии приёмки, критерий приёмки, критерии готовности, критерии выполнения, критерии успеха,
        критерії прийняття, критерії приймання, критерії готовності,
        kabul kriterleri, kabul ölçütleri, kriteria penerimaan, tiêu chí chấp nhận, tiêu chí nghiệm thu,
        เกณฑ์การยอมรับ, स्वीकृति मानदंड, معايير القبول, معیارهای پذیرش, קריטריוני קבלה, תנאי קבלה
    """,
    "non_goals": """
        非目标, 范围之外, 范围外, 不在范围内, 非目標, 範圍外, 不在範圍內, 対象外, スコープ外, やらないこと,
        범위 외, 범위 밖, 제외 범위, Nicht-Ziele, Nichtziele, nicht im Umfang,
        hors périmètre, hors du périmètre, non-objectifs,
        fuera de alcance, fuera del alcance, fora de escopo, fora do escopo, fuori ambito,
        buiten scope, poza zakresem, вне рамок, не входит в задачу, поза межами, kapsam dışı,
        di luar cakupan, ngoài phạm vi, خارج النطاق
    """,
    "dependencies": """
        依赖, 依賴, 依存関係, 의존성, Abhängigkeiten, dépendances, dependencias, dipendenze, зависимости
    """,
    "other": """
        备注, 備註, 備考, 補足, 参考, 背景, 참고, 비고, Hinweise, Notizen, Anmerkungen, remarques, notas,
        observações, примечания
    """,
}
_NUMBERING = re.compile(r"^([一二三四五六七八九十]+|[ivx]+) ")


def topic_of(heading: str) -> Topic | None:
    """None for a heading that is not known, which may be a subheading of the section above."""
    if len(heading) > _LONGEST_HEADING:
        return None
    heading = re.sub(r":[a-z_]+:", "", heading.lower())  # Drop emoji codes such as :tada:.
    english = " ".join(re.findall("[a-z]+", heading))
    words = _NUMBERING.sub("", words_of(heading))
    found = (
        topic
        for topic, names in _ENGLISH.items()
        if re.fullmatch(names, english) or _translations(topic).fullmatch(words)
    )
    return next(found, None)


def words_of(text: str) -> str:
    """The text in lower case, without accents, digits and punctuation."""
    letters = (each for each in unicodedata.normalize("NFKD", text) if not unicodedata.combining(each))
    return " ".join(re.findall(r"[^\W\d_]+", "".join(letters).casefold()))


@cache
def _translations(topic: Topic) -> re.Pattern[str]:
    names = "|".join(map(words_of, _TRANSLATED[topic].split(",")))
    return re.compile(f"(?:{names})(?: .*)?" if topic in ("criteria", "non_goals") else names)
