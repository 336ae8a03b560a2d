"""Text around the content: real page templates, and made-up credits, counters and stamps."""

import random
import re
import string
from typing import NamedTuple

from data.damage import flatten
from data.prose import is_chinese
from data.sources import Row

STAMPS_EN = """
Last updated {date}|Last updated: {date} {time}|Updated {date} at {time}|Updated on {date}|Last modified {date}, {time}
This page was last edited on {date}, at {time}.|Published {date}|Published: {date} {time}|Posted on {date} by {name}
Posted {n} {span} ago|{n} {span} ago|Edited {n} {span} ago|Last revised {date}|Retrieved {date}|Page generated {date} {time}
Accessed on {date}|Last reviewed: {date}|Last update {date} {time} UTC|First published in {outlet}, {date}|Printed on {date}
{big} views|Views: {big}|{n} comments|Comments ({n})|{big} likes · {n} shares|Read {big} times|{n} min read|Visitors: {big}
{n} replies|Shared {big} times|You are visitor number {big}|Page {n} of {n}|Rated {n} times|{big} people like this
By {name}|By {name}, {job}|By {name} / {outlet}|By our {job}|Written by {name}|Author: {name}|{job}: {name}|{name}, {outlet}
Reporting by {name}; editing by {name}|{name} contributed to this report.|Photo: {name}/{outlet}|Image credit: {outlet}
Source: {outlet}|Source: {url}|Via {outlet}|(via {url})|Courtesy of {outlet}|From {outlet}|Syndicated from {outlet}|Credit: {outlet}
This article originally appeared on {outlet}.|This story was first published by {outlet}.|Republished from {outlet}.
Reproduced by permission of {outlet}.|Used with permission.|Reposted from {url}|Cross-posted at {outlet}|Originally posted by {name}
Republished under a Creative Commons licence. Read the original article.|Read the full story at {url}|Read more at {outlet}
Copyright {year} {outlet}. All rights reserved.|© {year} {outlet}|This material may not be published, broadcast or redistributed.
Follow us on {network}|Follow {name} on {network}.|Share this article|Share on {network}|Like us on {network} for more stories
Subscribe to our newsletter|Sign up for daily updates from {outlet}.|Click here to subscribe.|Continue reading|Back to top
Posted in {section}|Category: {section}|Tags: {section}, {section}|Home > {section} > {section}|More in {section}|Topics: {section}
Advertisement|Sponsored|Story continues below|Leave a comment|Print this page|Sent from my phone|Thanks for reading!
{Reused} {by_leave} {outlet}.|{Reused} {by_leave} {outlet}, {date}|{Reused} from {outlet}|This {piece} was {reused} {by_leave} {outlet}.
Filed in {section}|Filed under {section}, {section}|{section} · {n} comments|Updated {n} {span} ago|Last seen {n} {span} ago|By {job}
By {role}|By {role}|By {name}, {role}|From our {role}|Story by {name}|Words: {name}|Compiled by {role}|{name}, {role}|Edited by {role}
{Seen} by {big} {readers}|{big} {readers}|{n} {readers} {liked} this|{Seen} {big} times|{Seen}: {big}|{Seen} {n} {span} ago
{Reused} {by_leave} {outlet}|{Reused} with permission.|{Reused} by agreement.|Agency {piece}, {reused} under licence.|Original {piece}: {url}
Contact the author at {email}|Send tips to {email}.|Download the {outlet} app|Support our journalism. Become a member today.
"""
STAMPS_ZH = """
来源：{outlet}|文章来源：{outlet}|稿件来源：{outlet} {date}|（来源：{outlet}）|本文来自{outlet}|转自：{outlet}|据{outlet}|來源：{outlet}
本文转自{outlet}，版权归原作者所有。|原文刊载于{outlet}|经授权转载自{outlet}|未经授权，不得转载。|转载请注明出处。|出处：{url}
图文来自网络，侵权请告知。|版权所有 © {year} {outlet}|免责声明：本文仅代表作者个人观点，与本站无关。|内容仅供参考，若涉及版权问题请与我们联系。
责任编辑：{name}|（责编：{name}、{name}）|【编辑：{name}】|[责任编辑：{name} {big}]|编辑：{name} 审核：{name}|作者：{name}|責任編輯：{name}
记者 {name}|文/{name}|校对：{name}|值班主任：{name}|（{outlet}记者 {name}）|供稿：{outlet}|摄影：{name}|（编辑：{outlet}）
发布时间：{date} {time}|更新于 {date}|最后更新：{date} {time}|发表于{n}{span}前|{n}{span}前|{date} {time}|發佈日期：{date}
阅读量：{big}|浏览次数：{big}|{big}人已阅读|点击：{big}次|评论 {n} 点赞 {big}|已有{n}条评论|阅读({big})|浏览 {big} 次|瀏覽人數：{big}
本{piece}{reused}{outlet}，{plea}|{piece}{reused}网络，{plea}|声明：{piece}{reused}{outlet}。|{plea}|阅读 {big}|{big} 次浏览|{n} 人点赞
（完）|{name} 报道|本报讯 记者{name}|整理/{name}|编译：{name}|（责任编辑：{outlet}）|责任编辑：{outlet}|审校：{name}|通讯员 {name}
分享到：微信 微博|扫码关注{outlet}公众号|点击查看原文|返回首页，查看更多|下载{outlet}客户端|欢迎转发、点赞、收藏。|广告|打印本页 关闭窗口
当前位置：首页 > {section} > 正文|标签：{section} {section}|更多精彩内容请关注{outlet}|举报/反馈|字号：大 中 小
"""
WORDS_EN = {
    "Reused": "Reprinted|Republished|Reproduced|Reposted|Adapted|Excerpted|Distributed|Shared|Originally published",
    "reused": "reprinted|republished|reproduced|reposted|syndicated|provided",
    "by_leave": "with permission from|with the kind permission of|by arrangement with|courtesy of|under licence from|via",
    "piece": "article|story|post|report|content",
    "span": "seconds|minutes|mins|hours|days|weeks|months",
    "job": "Staff Reporter|Correspondent|Editor|Contributor|Senior Writer|News Desk|guest author|Columnist|editorial team",
    "role": "{rank} {trade}|{rank} {trade}|the {rank} {trade}|a {trade}|{trade}",
    "rank": "staff|Staff|senior|guest|special|contributing|political|foreign|agency|web|news|wire",
    "trade": "writer|writers|Writer|reporter|reporters|correspondent|editor|desk|team|columnist|contributor|author",
    "Seen": "Seen|Viewed|Read|Liked|Shared|Downloaded|Bookmarked",
    "readers": "readers|people|users|visitors|members|followers|subscribers",
    "liked": "liked|shared|are reading|recommend|saved",
    "network": "Twitter|Facebook|Instagram|LinkedIn|Telegram|Mastodon",
    "section": "World|Politics|Business|Sport|Local|Opinion|Science|Culture|Blog|Latest|Uncategorized|Headlines",
    "given": "Anna|James|Priya|Omar|Lucy|Chen|Maria|Tom|Grace|Ivan|Sofia|David|Aiko|Paul|Nadia|Sam",
    "family": "Smith|Okafor|Garcia|Patel|Novak|Lee|Brown|Meyer|Rossi|Khan|Olsen|Walker|Tanaka|Dubois",
    "place": "The Morning|Metro|Global|The Valley|Northern|City|The Evening|Associated|Pacific|Open|The Weekly|Channel {n}",
    "medium": "Post|Herald|Times|Press|Journal|Network|Tribune|Media|Gazette|News Agency|Review|Online|Blog|Newswire|Dispatch|Feed {n}|Radio {n}|Service",
}
WORDS_ZH = {
    "piece": "文|文章|内容|稿件|图片",
    "reused": "转载自|来源于|摘自|整理自|转自|综合自",
    "plea": "如涉侵权请联系我们。|若有侵权，请告知删除。|版权归原作者所有。|仅供学习交流。|不代表本站立场。",
    "span": "分钟|小时|天|个月",
    "section": "国内|国际|财经|体育|社会|要闻|科技|娱乐",
    "given": "伟|芳|晓明|静|建华|磊|雨欣|子涵|丹|志强|婷婷|浩",
    "family": "王|李|张|刘|陈|杨|赵|黄|周|吴|徐|孙",
    "place": "东方|南方|都市|人民|环球|华夏|北国|今日|海峡|新华|中原|{n}号",
    "medium": "日报|晚报|新闻|在线|网|财经|周刊|资讯|融媒体中心|通讯社|编辑室|新闻中心|第{n}频道",
}
MONTHS = ["January", "Feb", "March", "Apr", "May", "June", "July", "Aug.", "September", "Oct", "November", "December"]
# The credits that news articles already end with. Left in, they would be labelled as content.
OWN_CREDITS = re.compile(r"[(（【\[]?(责任编辑|责编|编辑)\s*[：:/|].{0,60}$|\nCopyright ©.{0,200}$")


class Wrapped(NamedTuple):
    before: str
    content: str
    after: str

    @property
    def text(self) -> str:
        return "".join(self)


def _fill(rng: random.Random, pattern: str, chinese: bool) -> str:
    def value(found: re.Match[str]) -> str:
        if found[1] in (words := WORDS_ZH if chinese else WORDS_EN):
            return _fill(rng, rng.choice(words[found[1]].split("|")), chinese)
        year, month, day = rng.randint(1995, 2030), rng.randint(1, 12), rng.randint(1, 28)
        spelled = (
            [f"{year}年{month}月{day}日"]
            if chinese
            else [f"{MONTHS[month - 1]} {day}, {year}", f"{day} {MONTHS[month - 1]} {year}"]
        )
        host = "".join(rng.choices(string.ascii_lowercase, k=rng.randint(4, 10)))
        made = {
            "n": str(rng.randint(1, 99)),
            "big": str(rng.randint(1, 10 ** rng.randint(2, 6))),
            "year": str(year),
            "date": rng.choice([*spelled, f"{year}-{month:02}-{day:02}", f"{month}/{day}/{year}"]),
            "time": f"{rng.randint(0, 23):02}:{rng.randint(0, 59):02}"
            + rng.choice(["", "", f":{day:02}", "" if chinese else " PM"]),
            "name": "{family}{given}" if chinese else "{given} {family}",
            "outlet": "{place}{medium}" if chinese else "{place} {medium}",
            "url": rng.choice([f"www.{host}.com", f"https://{host}.org/news/{year}/{{big}}", f"{host}.net"]),
            "email": f"{host}@example.com",
        }
        return _fill(rng, made[found[1]], chinese)

    return re.sub(r"\{(\w+)\}", value, pattern)


def stamp_patterns(rng: random.Random, chinese: bool, on_top: bool = False) -> str:
    """Below a text a copyright line is a credit. Above it, as in a licence, it says whose the text is."""
    patterns = re.split(r"[|\n]", (STAMPS_ZH if chinese else STAMPS_EN).strip())
    patterns = [pattern for pattern in patterns if not (on_top and pattern.startswith(("Copyright", "©")))]
    return rng.choice([" | ", " ", "\n", " · "]).join(rng.sample(patterns, rng.choice([1, 1, 1, 2])))


def stamp(rng: random.Random, chinese: bool) -> str:
    return _fill(rng, stamp_patterns(rng, chinese), chinese)


def credited(rng: random.Random, content: str, style: int | None = None) -> Wrapped:
    """The content with a credit or stamp at one end or both. Copies of one `style` differ only in the values."""
    layout = rng if style is None else random.Random(style)
    chinese = is_chinese(content) != (layout.random() < 0.05)
    ends = layout.choice([(1, 0), (0, 1), (0, 1), (1, 1)])
    gap = layout.choice(["\n", "\n", "\n", "\n\n", " "])
    top, bottom = (_fill(rng, stamp_patterns(layout, chinese, on_top), chinese) for on_top in (True, False))
    return Wrapped((top + gap) * ends[0], content, (gap + bottom) * ends[1])


def scramble_digits(rng: random.Random, text: str, share: float = 1.0) -> str:
    def other(found: re.Match[str]) -> str:
        return str(rng.randrange(10 ** (len(found[0]) - 1), 10 ** len(found[0]))) if rng.random() < share else found[0]

    return re.sub(r"\d{1,9}", other, text)


def in_template(rng: random.Random, content: str, page: Row, style: int | None = None) -> Wrapped:
    """The content between a real page's header and footer, which vary a little, as they do from visit to visit."""
    layout = rng if style is None else random.Random(style)
    limit = layout.choice([300, 1000, 2500, 2500, 6000])
    loss = layout.choice([0, 0, 0.03, 0.15])
    scramble = layout.random() < 0.5
    ends = []
    for lines in (page["header"][:limit].split("\n"), page["footer"][-limit:].split("\n")):
        end = "\n".join(line for line in lines if rng.random() >= loss)
        ends.append(scramble_digits(rng, end) if scramble else end)
    if layout.random() < 0.35:
        return Wrapped(flatten(ends[0]) + " ", flatten(content), " " + flatten(ends[1]))
    return Wrapped(ends[0] + "\n", content, "\n" + ends[1])


def without_credits(text: str) -> str:
    return OWN_CREDITS.sub("", text).strip() or text
