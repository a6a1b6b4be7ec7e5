"""What the elements of TEI mean for reading, and where TEI P5 allows a name."""

from annotations.formats.core.parsing import words
from annotations.formats.core.records import BlockKind

NAME_TAGS = {"PER": "persName", "LOC": "placeName", "ORG": "orgName", "WORK": "title"}
ALWAYS_NAMES = {tag: type for type, tag in NAME_TAGS.items()}
ALWAYS_NAMES |= {"geogName": "LOC", "eventName": "event", "objectName": "object"}
GENERIC_NAMES = words("name rs ref")
"""Their `type` says what they name."""
NAMES_IF_LINKED = {
    **dict.fromkeys(words("author editor docAuthor forename surname addName roleName"), "PER"),
    **dict.fromkeys(words("settlement country region district bloc pubPlace origPlace"), "LOC"),
    "bibl": "WORK",
    "term": "term",
}
NAMES = GENERIC_NAMES | ALWAYS_NAMES.keys() | NAMES_IF_LINKED.keys()
POINTER_ATTRIBUTES = ("ref", "key", "sameAs", "corresp", "target")

PARTS = words("""
    note text front back div div1 div2 div3 floatingText opener closer dateline postscript head
    argument epigraph stage speaker figure listBibl titlePage castList
""")
"""Blocks that an edition may leave unannotated. Any other needs one of these attributes."""
PART_ATTRIBUTES = ("type", "subtype", "xml:lang", "resp")

NOTES = words("note witDetail")

UNREAD = words("""
    teiHeader facsimile standOff fsdDecl del fw surplus metamark index interp interpGrp
    spanGrp linkGrp joinGrp timeline fs fLib fvLib binaryObject egXML figDesc certainty
    precision respons wit rt incident kinesic vocal listPerson listPlace listOrg listEvent
    listNym listObject listRelation listTranspose
""")

BREAKS = words("lb pb cb gb")

SPACED = words("gap space addrLine street label castItem roleDesc")

BLOCKS: dict[str, BlockKind | None] = {
    **dict.fromkeys(words("head speaker titlePart docTitle"), "heading"),
    **dict.fromkeys(words("l line"), "line"),
}
"""None keeps the kind of the block round it."""
BLOCKS |= dict.fromkeys(
    words("""
    TEI TEI.2 text group front body back div div0 div1 div2 div3 div4 div5 div6 div7 p ab lg
    sp u stage list item table row cell opener closer dateline salute signed postscript byline
    trailer argument epigraph titlePage docAuthor docEdition docImprint imprimatur castList
    castGroup figure floatingText listBibl listWit witness listApp entry entryFree eg surface
    zone post
""")
)

HOLDS_NAMES = words("""
    ab abbr accMat acquisition activity actor add addName additions addrLine affiliation age
    author authority bibl biblScope birth bloc byline camera caption case castItem catDesc
    catchwords cell change channel citedRange cl classCode closer collation collection colloc
    colophon condition constitution corr country creation custEvent damage date dateline death
    decoNote def del derivation desc dictScrap distinct distributor district docAuthor docDate
    docEdition docImprint domain edition editor education eg email emph entryFree etym
    eventName expan explicit extent fDescr factuality faith figDesc filiation finalRubric
    floruit foliation foreign forename form fsDescr funder fw gen genName gender geoDecl
    geogFeat geogName gloss gram gramGrp handNote head headItem headLabel heraldry hi hyph
    iType imprimatur incipit institution interaction item l label lang langKnown language
    layout lbl lem licence locale material measure meeting mentioned metSym metamark mod mood
    musicNotation name nameLink nationality note num number objectName objectType occupation
    offset opener orgName orig origDate origPlace origin orth p per persName persPronouns phr
    placeName pos post preparedness principal pron provenance pubPlace publisher purpose q
    quote rb rdg ref reg region rendition repository residence resp restore retrace rhyme role
    roleDesc roleName rs rt rubric s said salute scriptNote secFol secl seg sense settlement
    sex sic signatures signed soCalled socecStatus sound source span speaker sponsor stage
    stamp street stress subc summary supplied support surname surplus surrogates syll tagUsage
    tech term textLang time title titlePart tns trailer typeNote u unclear unit usg valDesc
    view watermark wit witDetail witness writing xr
""")
"""Elements whose text may have every kind of name in it."""

HOLDS_BIBL = words(
    "ab add cell corr emph head hi item l lem note orig p q quote reg salute seg signed supplied"
)
"""Of those, the usual ones that may have a bibl in them too."""

HOLDS_NO_NAMES = words("""
    am att binaryObject c code constraint defaultVal depth dim egXML ex f formula g geo gi
    height ident idno interp line locus m mapping measureGrp memberOf msName oRef
    outputRendition pRef pc postBox postCode series string tag val w width xenoData zone
""")
"""Elements whose text may not."""

FITS_IN_NAMES = words("""
    abbr add addName addSpan address affiliation alt altGrp am anchor app att binaryObject
    bloc c caesura catchwords cb certainty choice cit cl climate code corr country damage
    damageSpan date del delSpan depth dim dimensions distinct district ellipsis email emph
    eventName ex expan fLib figure floatingText foreign forename formula fs fvLib fw g gap gb
    genName geo geogFeat geogName gi gloss graphic handShift height heraldry hi ident idno
    incident index interp interpGrp join joinGrp kinesic lang lb link linkGrp listRef
    listTranspose location locus locusGrp m material measure measureGrp media mentioned
    metamark milestone mod name nameLink notatedMusic note noteGrp num oRef objectName
    objectType offset orgName orig origDate origPlace pRef pause pb pc persName persPronouns
    phr placeName population precision ptr q quote redo ref reg region respons restore retrace
    rhyme roleName rs ruby s said secFol secl seg settlement shift sic signatures soCalled
    space span spanGrp specDesc specList stamp state subst substJoin supplied surname surplus
    tag term terrain time timeline title trait unclear undo unit val vocal w watermark width
    witDetail writing
""")
"""Elements that every kind of name may have in it."""
