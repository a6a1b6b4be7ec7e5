<?xml version="1.0" encoding="UTF-8"?>
<TEI xmlns="http://www.tei-c.org/ns/1.0" xml:lang="it">
  <teiHeader>
    <fileDesc>
      <titleStmt><title>Sample: a letter from Florence</title></titleStmt>
      <publicationStmt><p>Part of DELICATE's demonstration.</p></publicationStmt>
      <sourceDesc><p>A sample written by a language model. It is no historical source.</p></sourceDesc>
    </fileDesc>
    <profileDesc><creation><date when="1828-11-02"/></creation></profileDesc>
  </teiHeader>
  <text>
    <body>
      <dateline><placeName>Firenze</placeName>, 2 novembre 1828</dateline>
      <p>Saprete già che il <persName>Monti</persName> è morto a <placeName>Milano</placeName>, un anno appena dopo che il <persName>Foscolo</persName> si spense presso <placeName>Londra</placeName>. Il <persName>Giordani</persName> ne è afflittissimo, e il <persName>Leopardi</persName>, tornato da <placeName>Pisa</placeName>, si prepara a partire per <placeName>Recanati</placeName>.</p>
      <p>In tutta la <placeName>Toscana</placeName> non si parla che del <persName>Manzoni</persName> e dei suoi <title>Promessi sposi</title>. Gli accademici della <orgName>Crusca</orgName> gli oppongono il <persName>Boccaccio</persName> e il <persName>Petrarca</persName>; io per me torno sempre all'<persName>Ariosto</persName>, e tengo l'<title>Orlando furioso</title> sul tavolino, accanto alla <title>Gerusalemme liberata</title> del povero <persName>Tasso</persName>.</p>
      <p>Ieri sera ho udito l'<title>Otello</title> del <persName>Rossini</persName>, che piace meno del <title>Barbiere di Siviglia</title>. Da <placeName>Genova</placeName> scrivono meraviglie del giovane <persName>Bellini</persName>.</p>
    </body>
  </text>
</TEI>
