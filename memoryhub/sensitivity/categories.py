"""The built-in categories, with the level and action each has until a policy says otherwise."""

from dataclasses import dataclass, field

# What may be a password or a key, and may be code or an ordinary word. It is masked, and never destroyed.
POSSIBLE_SECRET = "possible_secret"


@dataclass(frozen=True)
class Category:
    name: str
    level: int
    action: str
    topic: bool
    credential: bool
    labels: dict[str, str] = field(hash=False)


def _identifier(name: str, en: str, zh: str) -> Category:
    return Category(name, 2, "keep", topic=False, credential=False, labels={"en": en, "zh": zh})


def _credential(name: str, en: str, zh: str) -> Category:
    return Category(name, 3, "redact", topic=False, credential=True, labels={"en": en, "zh": zh})


def _topic(name: str, en: str, zh: str) -> Category:
    return Category(name, 3, "keep", topic=True, credential=False, labels={"en": en, "zh": zh})


CATEGORIES: dict[str, Category] = {
    category.name: category
    for category in (
        _identifier("phone", "Phone number", "电话号码"),
        _identifier("email", "E-mail address", "电子邮箱"),
        _identifier("address", "Street address", "详细地址"),
        _identifier("national_id", "National ID", "身份证件号码"),
        _identifier("passport", "Passport number", "护照号码"),
        _identifier("driving_licence", "Driving licence", "驾驶证号码"),
        _identifier("card", "Payment card", "银行卡号"),
        _identifier("iban", "IBAN", "国际银行账号"),
        _identifier("bank_account", "Bank account", "银行账号"),
        _identifier("plate", "Vehicle plate", "车牌号"),
        _identifier("ip", "IP address", "IP 地址"),
        _credential("password", "Password", "密码"),
        _credential("api_key", "API key", "API 密钥"),
        Category(
            POSSIBLE_SECRET,
            3,
            "keep",
            topic=False,
            credential=True,
            labels={"en": "Possible secret", "zh": "疑似密码或密钥"},
        ),
        _topic("health", "Health", "健康状况"),
        _topic("religion", "Religion", "宗教信仰"),
        _topic("politics", "Political views", "政治立场"),
        _topic("sexuality", "Sexuality and gender identity", "性取向与性别认同"),
        _topic("ethnicity", "Ethnicity", "民族与种族"),
        _topic("biometrics", "Biometrics", "生物识别信息"),
        _topic("criminal_record", "Criminal record", "违法犯罪记录"),
        _topic("finances", "Personal finances", "个人财务"),
        _topic("whereabouts", "Precise whereabouts", "行踪轨迹"),
        _topic("children", "Children's data", "未成年人信息"),
    )
}


def is_credential(category: str) -> bool:
    return category in CATEGORIES and CATEGORIES[category].credential


def is_certain_secret(category: str) -> bool:
    return is_credential(category) and category != POSSIBLE_SECRET
