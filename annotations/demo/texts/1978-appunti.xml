<?xml version="1.0" encoding="UTF-8"?>
<TEI xmlns="http://www.tei-c.org/ns/1.0" xml:lang="it">
  <teiHeader>
    <fileDesc>
      <titleStmt><title>Sample: notes on a government crisis</title></titleStmt>
      <publicationStmt><p>Part of DELICATE's demonstration.</p></publicationStmt>
      <sourceDesc><p>A sample written by a language model. It is no historical source.</p></sourceDesc>
    </fileDesc>
    <profileDesc><creation><date when="1978-03-10"/></creation></profileDesc>
  </teiHeader>
  <text>
    <body>
      <dateline><placeName>Roma</placeName>, 10 marzo 1978</dateline>
      <p><persName>Moro</persName> ha convinto i gruppi della <orgName>DC</orgName>: il <orgName>PCI</orgName> entrerà nella maggioranza, non nel governo. <persName>Andreotti</persName> porterà domani la lista dei ministri al presidente <persName>Leone</persName>, e giovedì si presenterà alla <orgName>Camera</orgName>.</p>
      <p><persName>Berlinguer</persName> teme una lista tutta di vecchi nomi. <persName>Amendola</persName>, che da anni chiede al partito di guardare all'<placeName>Europa</placeName> più che a <placeName>Mosca</placeName>, consiglia pazienza. <persName>La Malfa</persName> è d'accordo con lui; <persName>Craxi</persName> pensa al congresso del <orgName>PSI</orgName>, che si terrà a <placeName>Torino</placeName>.</p>
      <p><persName>Zaccagnini</persName> è stanco, <persName>Fanfani</persName> aspetta al <orgName>Senato</orgName>, <persName>Cossiga</persName> resta all'Interno. Un amico di <placeName>Bari</placeName> mi dice che <persName>Moro</persName> cita spesso <persName>De Gasperi</persName>, e che senza la <orgName>Democrazia Cristiana</orgName> unita l'<placeName>Italia</placeName> non si governa.</p>
    </body>
  </text>
</TEI>
